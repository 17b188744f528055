"""Commands that work with boards."""

import json
from dataclasses import asdict
from typing import Any

import click
from click import argument, option

from tinyrads.cli.common import command, progress, say, show, with_driver
from tinyrads.cli.firmware import SENSOR

_BOARD = option("--board", metavar="auto|PORT|SERIAL", default="auto", show_default=True)


@command("boards")
@option("--board", metavar="PORT,PORT", help="Ask these ports, not the Nanos on USB.")
def boards(board: str | None, as_json: bool) -> None:
    """List the boards by USB serial number, with their firmware and model."""
    from tinyrads.census import list_boards

    found = {entry.name: asdict(entry) for entry in list_boards(board)}
    if found or as_json:
        show(found, as_json)
    else:
        say("No Nano 33 BLE is connected. Use a USB cable that carries data.")


@command("flash track.safetensors")
@argument("model", required=False)
@option("--board", metavar="auto|PORT,PORT", default="auto", help="auto: every board, in turn.")
@SENSOR
@option("--rebuild", is_flag=True, help="Upload firmware even where new weights would do.")
@with_driver
def flash(model: str | None, as_json: bool, **options: Any) -> None:
    """Put a model on boards: over serial if its network is there, else with new firmware.

    With no MODEL, new boards get an untrained one, which can capture and learn.
    """
    from tinyrads import flashing

    with progress() as listener:
        result = flashing.flash(model, listener=listener, **options)
    show(result, as_json)


@command("capture -o frames/ --count 40 --every 2")
@option("-o", "--output", metavar="DIR|FILE", required=True, help="Frames: a folder. Else: a CSV.")
@_BOARD
@option("--count", type=click.IntRange(1, 1_000_000), default=1, show_default=True)
@option("--every", type=click.FloatRange(0, 86400), default=0.0, help="Seconds between readings.")
def capture(output: str, as_json: bool, **options: Any) -> None:
    """Save a board's frames or sensor readings, for `train` to read."""
    from tinyrads import capturing

    with progress() as listener:
        files = capturing.capture(output, listener=listener, **options)
    say(f"Saved {options['count']} in {output}.")
    if as_json:
        show({"files": files}, as_json)


@command("learn --board auto")
@_BOARD
@option("--samples", type=click.IntRange(0), default=0, help="By default the board chooses.")
def learn(as_json: bool, **options: Any) -> None:
    """Let each board learn its own scene and save it, as its button does."""
    from tinyrads import gathering

    with progress() as listener:
        result = gathering.learn(listener=listener, **options)
    show(result, as_json)


@command("watch --board auto")
@argument("model", required=False)
@_BOARD
@option("--all", "everything", is_flag=True, help="A line for every reading, not every change.")
@option("--count", type=click.IntRange(1), help="Stop after so many readings.")
def watch(model: str | None, as_json: bool, **options: Any) -> None:
    """Report a board's events as JSON lines, until stopped.

    With MODEL, the board runs that for the while, and features are told by name.
    """
    from tinyrads import watching

    for event in watching.watch(model, **options):
        click.echo(json.dumps(event))
