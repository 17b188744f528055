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
        processes = [stack.enter_context(_running(image)) for _ in range(count)]
        ports = [process.stdout.readline().strip() for process in processes if process.stdout]
        if not all(ports):
            raise BoardError("A virtual board did not start. Its own message is above.")
        yield ports


@contextmanager
def _running(image: Path) -> Iterator[subprocess.Popen[str]]:
    # In its own session, Ctrl-C reaches the host alone, which then stops the board in order.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "tinyrads.boards.chip", image],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()
