"""What all commands share: their options, and how they show progress and results."""

import functools
import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from tinyrads.events import Epoch, Event, Listener, Note, Step

Function = Callable[..., None]


def command(example: str) -> Callable[[Function], click.Command]:
    """A command with an example in its help, --json and --trace."""

    def decorate(function: Function) -> click.Command:
        @functools.wraps(function)
        def run(trace: bool, **arguments: Any) -> None:
            if trace:
                wire = logging.getLogger("tinyrads.wire")
                wire.addHandler(logging.StreamHandler())
                wire.setLevel(logging.DEBUG)
            function(**arguments)

        made = click.command(epilog=f"\b\nExample:\n  tinyrads {example}")(run)
        made.params += [
            click.Option(["--json", "as_json"], is_flag=True, help="Give the result as JSON."),
            click.Option(["--trace"], is_flag=True, help="Show every message to and from boards."),
        ]
        return made

    return decorate


def with_driver(function: Function) -> Function:
    """Adds --driver, which narrows the argument `model` to one driver's autoencoder."""

    @click.option("--driver", metavar="NAME", help="Trips: take this driver's autoencoder.")
    @functools.wraps(function)
    def run(model: str | None, driver: str | None, **arguments: Any) -> None:
        from tinyrads.model import load_detector

        function(model=load_detector(model, driver) if model and driver else model, **arguments)

    return run


def whole_numbers(separator: str, count: int | None = None) -> Callable[..., Any]:
    """A callback that reads "64,16,64" or "2/3"."""

    def parse(context: click.Context, option: click.Parameter, text: str | None) -> Any:
        if text is None:
            return None
        words = [word.strip() for word in text.split(separator)]
        if not all(word.isdecimal() for word in words) or count not in (None, len(words)):
            raise click.BadParameter(f"{text!r} is not like {option.metavar}.")
        return tuple(map(int, words))

    return parse


def confirmer(yes: bool) -> Callable[[str], bool]:
    """Asks, if anyone is there to answer."""
    return lambda question: yes or (sys.stdin.isatty() and click.confirm(question, err=True))


def say(text: str) -> None:
    """A message, in which no character of a file's or a board's can drive the terminal."""
    click.echo(printable(text), err=True)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """A result, as JSON or as aligned lines."""
    if as_json:
        click.echo(json.dumps(result, default=str))
        return
    lines = list(_flat(result))
    width = max(len(name) for name, _ in lines)
    for name, text in lines:
        click.echo(printable(f"{name:{width}}  {text}".rstrip()))


def tabulate(runs: Iterable[Mapping[str, Any]], as_json: bool) -> None:
    """Runs of columns, as CSV or as a line of JSON for each row."""
    from tinyrads.tables import format_csv

    for n, run in enumerate(runs):
        text = "".join(_json_lines(run)) if as_json else format_csv(run, header=n == 0)
        click.echo(text.encode(errors="surrogateescape"), nl=False)


def _json_lines(run: Mapping[str, Any]) -> Iterator[str]:
    cells = (column.tolist() if hasattr(column, "tolist") else column for column in run.values())
    for row in zip(*cells, strict=True):
        known = (None if cell != cell else cell for cell in row)  # JSON has no NaN
        yield json.dumps(dict(zip(run, known, strict=True))) + "\n"


def _flat(result: Mapping[str, Any], indent: str = "") -> Iterator[tuple[str, str]]:
    for key, value in result.items():
        name = indent + key.replace("_", " ")
        if isinstance(value, Mapping):
            yield name, "" if value else "none"
            yield from _flat(value, indent + "  ")
        else:
            yield name, _text(value)


def _text(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case list() | tuple():
            return ", ".join(map(_text, value)) or "none"
    return "none" if value is None else str(value)


def _losses(epoch: Epoch) -> str:
    return "  ".join(f"{name}: {loss:.4g}" for name, loss in epoch.losses.items())


def _plainly(event: Event) -> None:
    if isinstance(event, Note):
        say(event.text)
    elif isinstance(event, Epoch) and event.done * 10 % event.total < 10:  # each tenth
        say(f"Epoch {event.done}/{event.total}, loss  {_losses(event)}")


@contextmanager
def progress(bars: bool = True) -> Iterator[Listener]:
    """A listener that shows a bar on a terminal, and a few plain lines anywhere else."""
    if not (bars and sys.stderr.isatty()):
        yield _plainly
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn()
    bar = Progress(
        *columns,
        TimeElapsedColumn(),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )

    def listen(event: Event) -> None:
        if isinstance(event, Note) or (isinstance(event, Epoch) and event.done == event.total):
            bar.stop()  # a question may follow, which the bar would paint over
            _plainly(event)
        if isinstance(event, Note):
            return
        name = event.task if isinstance(event, Step) else "Training"
        if [task.description for task in bar.tasks] != [name]:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(name, total=event.total, detail="")
        bar.start()
        detail = _losses(event) if isinstance(event, Epoch) else ""
        bar.update(bar.task_ids[0], completed=event.done, detail=detail)

    try:
        yield listen
    finally:
        bar.stop()
