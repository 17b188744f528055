"""Turns a user's choice of boards into open sessions."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tinyrads.boards.board import Board
from tinyrads.boards.discovery import Device, devices
from tinyrads.boards.errors import BoardError
from tinyrads.boards.link import PATIENCE
from tinyrads.boards.virtual import MOST_BOARDS, firmware_image, virtual_ports
from tinyrads_codegen.contents import Contents

GREETING = 3.0  # seconds in which our firmware answers, even while it starts its camera


def is_virtual(choice: str) -> bool:
    return choice.partition(":")[0] == "virtual"


def greet(device: Device, patience: float = PATIENCE) -> Board:
    if device.bootloader:
        raise BoardError(
            f"The board at {device.port} is in its bootloader. Press its reset button once, or "
            "give it a program with `tinyrads flash`."
        )
    return Board(device, patience)


@contextmanager
def open_boards(choice: str, firmware: Contents | None) -> Iterator[list[Board]]:
    """Open "virtual", "virtual:N", "auto" or a list of ports. Virtual boards run `firmware`."""
    with ExitStack() as stack:
        if is_virtual(choice):
            ports = stack.enter_context(_virtual(choice, firmware))
            chosen = [Device(port, alias=f"virtual {n}") for n, port in enumerate(ports, 1)]
        else:
            chosen = devices(choice)
        yield [stack.enter_context(greet(device)) for device in chosen]


@contextmanager
def open_board(choice: str, firmware: Contents | None) -> Iterator[Board]:
    with open_boards(choice, firmware) as boards:
        if len(boards) > 1:
            names = ", ".join(board.name for board in boards)
            raise BoardError(f"This needs one board, and there are {names}. Choose with --board.")
        yield boards[0]


@contextmanager
def _virtual(choice: str, firmware: Contents | None) -> Iterator[list[str]]:
    found = re.fullmatch(r"virtual(?::([0-9]{1,3}))?", choice)
    count = int(found[1] or 1) if found else 0
    if not 1 <= count <= MOST_BOARDS:
        raise BoardError(f"{choice!r} is no number of boards. Give virtual:1 to {MOST_BOARDS}.")
    if not firmware:
        raise BoardError(
            "This needs a board with a sensor. Start one with `tinyrads simulate MODEL --feed "
            "DATA`, and give its port."
        )
    with virtual_ports(firmware_image(firmware), count) as ports:
        yield ports
