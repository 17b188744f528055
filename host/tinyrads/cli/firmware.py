"""Commands that turn a model into firmware, and try that out."""

import json
import os
import signal
import sys
import threading
from dataclasses import asdict
from typing import Any

import click
from click import argument, option

from tinyrads.cli.common import command, say, show, with_driver

SENSOR = option(
    "--sensor",
    metavar="NAME|FILE",
    help="camera (for frames, the default), accelerometer-rev1, accelerometer-rev2, none, or a "
    "C or C++ file of yours.",
)


@command("generate track.safetensors -o out/")
@argument("model", required=False)
@option("-o", "--output", metavar="DIR", required=True, help="The project's folder.")
@option("--name", default="tinyrads", show_default=True, help="The prefix of every C name.")
@SENSOR
@option("--inference-only", is_flag=True, help="Hold the int8 weights alone.")
@with_driver
def generate(model: str | None, output: str, as_json: bool, **options: Any) -> None:
    """Write a PlatformIO project, whose src/model/ also compiles alone.

    With no MODEL it holds an untrained one, which can capture and learn.
    """
    from tinyrads import generating

    files = generating.generate(model, output, **options)
    say(f"Wrote {len(files)} files. Build them with `pio run -d {output}`.")
    if as_json:
        show({"files": files}, as_json)


@command("verify track.safetensors --board auto")
@argument("model")
@option("--board", metavar="virtual|auto|PORT", default="virtual", show_default=True)
@with_driver
def verify(model: str, board: str, as_json: bool) -> None:
    """Check a board's forward, int8 and training steps against NumPy.

    A real board also gives the cycles that its counter measured.
    """
    from tinyrads import verifying

    checks = verifying.verify(model, board)
    show({job: asdict(check) for job, check in checks.items()}, as_json)
    verifying.require_passed(checks)


@command("profile track.safetensors")
@argument("model")
@with_driver
def profile(model: str, as_json: bool) -> None:
    """Estimate cycles, RAM and flash on a Nano 33 BLE, before flashing."""
    from tinyrads import profiling

    result = asdict(profiling.profile(model))
    say("Cycles are estimates from an emulator, not measurements on silicon.")
    show(result, as_json)


@command("simulate track.safetensors --feed frames/")
@argument("model", required=False)
@option("--feed", metavar="DATA", help="What its sensor gives, over and over.")
@option("--flash", metavar="FILE", help="Keeps its flash from one run to the next.")
@option("--button", is_flag=True, help="Press its button with Enter.")
@with_driver
def simulate(model: str | None, button: bool, as_json: bool, **options: Any) -> None:
    """Run one virtual board until stopped.

    The first line of output is its port. Each further one tells a change of its LEDs and pins.
    """
    from tinyrads.simulating import Simulation

    def tell(key: str, value: str) -> None:
        click.echo(json.dumps({key: value}) if as_json else value)

    simulation = Simulation(model, show=lambda lights: tell("lights", lights), **options)
    tell("port", simulation.port)

    def heed_keyboard() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            simulation.press()

    if button:
        threading.Thread(target=heed_keyboard, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the emulator cannot unwind from an exception
    simulation.run()
