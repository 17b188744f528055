"""Commands that make models and use them on files."""

import sys
from pathlib import Path
from typing import Any

from click import argument, option

from tinyrads.cli.common import command, confirmer, progress, say, show, tabulate, whole_numbers
from tinyrads.cli.pages import announcer

_INT8 = option("--int8", is_flag=True, help="Use the int8 network, as a watching board does.")
_BOARD = option("--board", metavar="virtual|auto|PORT", help="Run on a board.")


@command("train frames/ --boards virtual:2 -o track.safetensors")
@argument("data", nargs=-1)
@option("-o", "--output", metavar="MODEL", required=True, help="The model file to write.")
@option("--kind", metavar="KIND", help="frames, images, table, trips or sequences.")
@option("--boards", metavar="virtual:N|auto|PORT,PORT", help="Train on boards.")
@option("--epochs", type=int, help="Passes over the data. 0 saves the initial weights.")
@option("--seed", type=int, default=0, help="The same seed gives the same model.")
@option("--from", "start", metavar="MODEL", help="Continue from a model, with its settings.")
@option("--preset", metavar="NAME", help="A published network: rads; sequences: published.")
@option("--layers", metavar="64,16,64", callback=whole_numbers(","), help="Hidden sizes.")
@option("--rate", type=float, help="The learning rate.")
@option("--false-alarm-rate", type=float, metavar="R", help="Share of normal samples that alarm.")
@option("--contamination", type=float, default=0.0, metavar="R", help="Share of anomalies in DATA.")
@option("--zone", metavar="FILE", help="Frames: a LabelMe polygon or a mask image to watch.")
@option("--carry", metavar="COLUMN", multiple=True, help="Tables: copy to the output; no feature.")
@option("--alarm", metavar="K/N", callback=whole_numbers("/", 2), help="Streams: K of N raise it.")
@option("--adapt/--no-adapt", default=None, help="Streams of frames: follow the daylight.")
@option("--gather", type=int, metavar="N", help="No DATA: each board takes N samples of its own.")
@option("--averaging", default="steady", metavar="HOW", help="steady, plain, median or trimmed.")
@option("--exact", is_flag=True, help="Boards exchange float32 weights, not 4-bit changes.")
@option("--method", metavar="NAME", help="Tables, images: aae. Trips: published[-relu].")
@option("--prior", metavar="gaussian|mixture:K", help="aae: what codes are pushed toward.")
@option("--unit", metavar="COLUMN", help="Sequences: which machine a row is of.")
@option("--time", metavar="COLUMN", help="Sequences: a counter or a date.")
@option("--event", metavar="COLUMN", help="Sequences: the failure flag.")
@option("--horizon", type=int, metavar="N", help="Sequences: will the event come within N steps?")
@option("--exactly", is_flag=True, help="Sequences: at N steps, not within them.")
@option("--yes", is_flag=True, help="Flash boards that have another network, without asking.")
def train(data: tuple[str, ...], output: str, yes: bool, as_json: bool, **options: Any) -> None:
    """Learn what is normal, on the host or on boards.

    DATA is a folder of pictures, a video or a table. One DATA is dealt out to the boards; as
    many as there are boards give each its own.
    """
    from tinyrads import training

    with progress() as listener:
        model = training.train(data, output, listener=listener, confirm=confirmer(yes), **options)
    say(f"Wrote {output}.")
    if as_json:
        from tinyrads.inspecting import inspect

        show(inspect(model), as_json)


@command("score track.safetensors frames/ --int8 --board virtual")
@argument("model")
@argument("data")
@_INT8
@_BOARD
@option("--stream", is_flag=True, help="Take DATA in order, with a board's k-of-n alarm.")
@option("--overlay", metavar="DIR", help="Write each frame with zone, heat map and box.")
def score(model: str, data: str, as_json: bool, **options: Any) -> None:
    """Score each sample, as CSV: id, score, alarm, then where or why.

    A higher score is more anomalous. With --json, each line is one sample.
    """
    from tinyrads.scoring import score_runs

    with progress(bars=not sys.stdout.isatty()) as listener:
        tabulate(score_runs(model, data, listener=listener, **options), as_json)


@command("evaluate track.safetensors test/ --normal normal")
@argument("model")
@argument("data")
@option("--labels", metavar="FILE", help="A table of id and label, or of one label a sample.")
@option("--label", metavar="COLUMN", help="The column of DATA that holds the labels.")
@option("--normal", metavar="FOLDER", multiple=True, help="Holds the normal samples.  [normal]")
@_INT8
@_BOARD
def evaluate(model: str, data: str, as_json: bool, **options: Any) -> None:
    """Measure a model against labels, with 95% confidence intervals.

    With no labels given, the samples in the folder DATA/normal are normal, and all others are not.
    """
    from tinyrads import evaluating

    with progress() as listener:
        result = evaluating.evaluate(model, data, listener=listener, **options)
    show(result, as_json)


@command("inspect track.safetensors")
@argument("model")
def inspect(model: str, as_json: bool) -> None:
    """Tell what a model holds."""
    from tinyrads import inspecting

    show(inspecting.inspect(model), as_json)


@command("demo")
@option("-o", "--output", metavar="DIR", default="tinyrads-demo", show_default=True)
@option("--dashboard", is_flag=True, help="Then show it all on a local page, until stopped.")
def demo(output: str, dashboard: bool, as_json: bool) -> None:
    """The whole job, on a generated track scene and virtual boards."""
    from tinyrads import demonstration

    with progress() as listener:
        result = demonstration.demo(Path(output), listener=listener)
    show(result, as_json)
    if dashboard:
        from tinyrads.dashboard import serve_demo

        serve_demo(output, ready=announcer(as_json))
