"""Runs a forecaster on a board, one reading at a time."""

from typing import TYPE_CHECKING

import numpy as np

from tinyrads.boards.board import Board
from tinyrads.boards.session import open_board
from tinyrads.sequences.forecasting import separated
from tinyrads.sequences.log import Rows
from tinyrads_codegen.network import Floats
from tinyrads_codegen.protocol import Job

if TYPE_CHECKING:
    from tinyrads.sequences.model import Forecaster

_CHECKED = 12, 3  # rows of each generated run: more than a window, and fewer


def board_risks(model: "Forecaster", choice: str, values: Floats, depths: Rows) -> Floats:
    contents = model.contents()
    with open_board(choice, contents) as board:
        board.load(contents)
        return _risks(board, values, depths)


def compare(model: "Forecaster", board: Board) -> tuple[float, int]:
    """On generated readings: the largest difference from NumPy's risk, and a reading's cycles."""
    depths = np.concatenate([np.arange(rows) for rows in _CHECKED])
    scaled = np.random.default_rng(0).standard_normal((len(depths), model.network.inputs))
    values = (scaled / model.scaler.gain + model.scaler.offset).astype(np.float32)
    expected = model.risks(model.inputs(values), depths, int8=True)
    error = float(np.abs(_risks(board, values, depths) - expected).max())
    board.supply(values[:1])
    return error, board.probe(Job.FORWARD_Q8)


def _risks(board: Board, values: Floats, depths: Rows) -> Floats:
    stream, breaks = separated(values, depths)
    return np.delete(board.score(stream, int8=True)["score"], breaks)
