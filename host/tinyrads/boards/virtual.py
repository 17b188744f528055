"""Builds the firmware for virtual boards, and starts each in a process of its own."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tinyrads.boards import toolchain
from tinyrads.boards.errors import BoardError
from tinyrads_codegen.contents import Contents
from tinyrads_codegen.render import render_firmware
from tinyrads_codegen.sensors import Sensor

MOST_BOARDS = 64


def firmware_image(contents: Contents, compiler: toolchain.Compiler | None = None) -> Path:
    return toolchain.build(
        render_firmware(contents, "virtual", Sensor("virtual")), "main", compiler
    )


@contextmanager
def virtual_ports(image: Path, count: int) -> Iterator[list[str]]:
    """Run `count` boards on this image for as long as the context lasts."""
    with ExitStack() as stack:
        processes = [
            stack.enter_context(running("tinyrads.boards.chip", image)) for _ in range(count)
        ]
        yield [port_of(process) for process in processes]


def port_of(process: subprocess.Popen[str]) -> str:
    """Wait until the board is up."""
    if port := process.stdout and process.stdout.readline().strip():
        return port
    raise BoardError("A virtual board did not start. Its own message is above.")


@contextmanager
def running(module: str, *arguments: Path) -> Iterator[subprocess.Popen[str]]:
    """A module that ends in `chip.serve`, as a process."""
    # In its own session, Ctrl-C reaches the host alone, which then stops the board in order.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()
