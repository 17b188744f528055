"""Saves the plots that a model has of its own."""

import io
import re
from pathlib import Path

from tinyrads.files import PathLike, check_output, existing, write_atomically
from tinyrads.model import AnyModel, Model, load
from tinyrads_codegen.errors import TinyradsError


def plot(model: AnyModel | PathLike, output: PathLike, data: PathLike | None = None) -> list[Path]:
    """A fleet's errors, a forecaster's histories or a latent space, as PNG files in a folder."""
    model, path = load(model), existing(data) if data else None
    check_output(Path(output), [], folder=True)
    if isinstance(model, Model) or not (figures := model.figures(path)):
        raise TinyradsError("This has no plots of its own. Give DATA, or use `tinyrads report`.")
    saved = []
    for n, (title, figure) in enumerate(figures.items(), 1):
        figure.savefig(picture := io.BytesIO(), format="png", dpi=120)
        saved.append(Path(output, "-".join([str(n), *re.findall(r"\w+", title[:60])]) + ".png"))
        write_atomically(saved[-1], picture.getvalue())
    return saved
