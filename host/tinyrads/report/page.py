"""Puts findings, figures and frames into the template."""

import base64
import io
import os
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from tinyrads.events import Listener, Step, unheard
from tinyrads.files import PathLike, check_output, existing, write_atomically
from tinyrads.inspecting import inspect
from tinyrads.kinds.frames import Frames
from tinyrads.kinds.images import Images
from tinyrads.model import AnyModel, Model, load
from tinyrads.pictures import jpeg
from tinyrads.report import plots
from tinyrads.report.findings import Findings, cost, deployed, examine
from tinyrads.vision.embed import see
from tinyrads.vision.reading import read_frames

_DPI = 160


def write_report(
    model: AnyModel | PathLike,
    data: PathLike,
    output: PathLike,
    *,
    labels: PathLike | None = None,
    label: str | None = None,
    normal: Sequence[str] = (),
    training: PathLike | None = None,
    listener: Listener = unheard,
) -> dict[str, Any]:
    """Write the report, and return its figures as plain values. Labels are as for `evaluate`.

    The scores of `training` replace those that a model remembers of its training data.
    """
    inputs = [
        existing(path)
        for path in (model, data, labels, training)
        if isinstance(path, str | os.PathLike)
    ]
    check_output(Path(output), inputs)
    name = Path(model).name if isinstance(model, str | os.PathLike) else "A model"
    model, path = load(model), Path(data)
    found = examine(model, path, labels, label, normal, training, listener)
    summary = found.summary() | {"cost": cost(model, listener)}
    listener(Step("Drawing"))
    own = {} if isinstance(model, Model) else model.figures(path)
    examples = list(found.examples())
    shown = {found.columns["id"][row] for *_, rows in examples for row in rows}
    page = _template().render(
        name=name,
        data=path.resolve().name,
        version=version("tinyrads"),
        facts=inspect(model),
        summary=summary,
        found=found,
        figures={title: _png(figure) for title, figure in _figures(found, summary)},
        own_figures={title: _png(figure) for title, figure in own.items()},
        examples=examples,
        frames=dict(_frames(model, path, shown)),
    )
    write_atomically(Path(output), page.encode(errors="replace"))
    return summary


def _figures(found: Findings, summary: dict[str, Any]) -> Iterator[tuple[str, Figure]]:
    """Those that the data allows."""
    model, threshold = found.model, getattr(found.model, "threshold", None)
    if isinstance(model, Model):
        threshold = model.detector.float_threshold
    if isinstance(part := deployed(model), Model) and part.history.losses.size:
        yield "losses", plots.losses(part.history.losses)
    if summary["ks"]:
        yield "cumulative", plots.cumulative(found.training_scores, found.test_scores)
    if found.judged.any():
        yield "distributions", plots.distributions(found, threshold)
    if found.judged.any() and found.int8:
        yield "agreement", plots.agreement(found)
    if found.odd.any() and found.normal.any():
        yield "curves", plots.curves(found)


def _frames(model: AnyModel, path: Path, ids: set[str]) -> Iterator[tuple[str, str]]:
    """A picture of each of these samples, if they are frames or images."""
    kind = getattr(model, "kind", None)
    for shot in read_frames(path) if isinstance(kind, Frames | Images) else ():
        if shot.id not in ids:
            continue
        if isinstance(model, Model) and isinstance(kind, Frames):
            sight = see(kind.view, shot.pixels)
            verdicts = model.detector.judge(kind.samples([shot.id], [sight]).values, int8=False)
            picture = kind.overlay(shot.pixels, sight, verdicts.alarms[0], verdicts.places[0, 0])
            yield shot.id, _embedded("jpeg", jpeg(picture))
        elif shot.pixels is not None:
            yield shot.id, _embedded("jpeg", jpeg(shot.pixels))


def _png(figure: Figure) -> dict[str, Any]:
    """The attributes of an `img`, whose width keeps the letters of all figures alike."""
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=_DPI, metadata={"Software": None})
    return {"src": _embedded("png", stream.getvalue()), "width": round(100 * figure.get_figwidth())}


def _embedded(form: str, picture: bytes) -> str:
    return f"data:image/{form};base64,{base64.b64encode(picture).decode()}"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.j2")
