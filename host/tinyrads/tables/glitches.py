"""Finds values such as -99999, beside which all the real readings of a column would look alike."""

import numpy as np
from numpy.typing import NDArray

from tinyrads.tables.sheet import Doubles
from tinyrads_codegen.network import Floats

_GAP = 20  # times further from the median than any reading
_MOST = 0.25  # of the values that differ from the median
_CODES = 3
_STRAYS = 0.005  # of the rows


def glitches(rows: Floats) -> NDArray[np.bool_]:
    """A mask of the cells. One that holds no number is no glitch."""
    found = np.zeros(rows.shape[::-1], np.bool_)
    for marks, column in zip(found, rows.T, strict=True):
        if (numeric := np.isfinite(column)).any():
            marks[numeric] = _beyond_a_gap(column[numeric].astype(np.float64))
    return found.T


def _beyond_a_gap(numbers: Doubles) -> NDArray[np.bool_]:
    """A few strays, or a few error codes. More, or a frequent zero, is a state of the machine."""
    distances = np.abs(numbers - np.quantile(numbers, 0.5, method="lower"))
    outer = np.sort(distances[distances > 0])
    outer = outer[-1 - int(_MOST * len(outer)) :]
    for reach in outer[:-1][outer[1:] > _GAP * outer[:-1]]:
        far: NDArray[np.bool_] = distances > reach
        codes = np.unique(numbers[far])
        if far.mean() <= _STRAYS or (len(codes) <= _CODES and codes.all()):
            return far
    return np.zeros(len(numbers), np.bool_)
