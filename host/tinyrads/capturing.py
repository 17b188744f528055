"""Saves what a board's sensor gives, in a form that `train` reads."""

import time
from collections.abc import Iterator
from itertools import count as counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrads.boards.board import Board
from tinyrads.boards.session import open_board
from tinyrads.events import Listener, Step, unheard
from tinyrads.files import PathLike, check_output
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.sensors import ACCELEROMETER_FEATURES


def capture(
    output: PathLike,
    board: str = "auto",
    *,
    count: int = 1,
    every: float = 0.0,
    listener: Listener = unheard,
) -> list[Path]:
    """Frames go into a folder, beside any that are there; other readings into a new CSV file."""
    output = Path(output)
    with open_board(board, None) as session:
        check_output(output, [], folder=bool(session.hello.frames))
        readings = _readings(session, count, every, listener)
        if session.hello.frames:
            return _save_frames(readings, output)
        _save_rows(readings, output, session.hello.sensor)
        return [output]


def _readings(board: Board, count: int, every: float, listener: Listener) -> Iterator[NDArray[Any]]:
    start = time.monotonic()
    for n in range(count):
        board.keep_until(start + n * every)
        yield board.capture()
        listener(Step("Capturing", n + 1, count))


def _save_frames(readings: Iterator[NDArray[Any]], folder: Path) -> list[Path]:
    from tinyrads.pictures import write_picture

    paths = (folder / f"frame{n:05}.png" for n in counter(1))
    saved = []
    for pixels, path in zip(readings, (path for path in paths if not path.exists()), strict=False):
        write_picture(path, pixels)
        saved.append(path)
    return saved


def _save_rows(readings: Iterator[NDArray[Any]], path: Path, sensor: str) -> None:
    from tinyrads.tables import write_csv

    if path.exists() or path.suffix.lower() != ".csv":
        raise TinyradsError(f"Readings cannot go to {path}. Give a new name that ends in .csv.")
    rows = []
    try:
        for row in readings:
            rows.append(row)  # one by one: an interrupted series is still saved
    finally:
        if rows:
            numbered = [f"value {n + 1}" for n in range(len(rows[0]))]
            names = ACCELEROMETER_FEATURES if sensor.startswith("accelerometer") else numbered
            write_csv(path, dict(zip(names, np.transpose(rows), strict=True)))
