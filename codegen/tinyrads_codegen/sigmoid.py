"""The tables that a board reads its sigmoids from, at evenly spaced sums around 0."""

import numpy as np
from numpy.typing import NDArray

BITS = 9  # of an index, with its sign
FLOAT_SHIFT = 4  # the float table is spaced by 1/16, and a series fills the gaps to within 1e-6
Q8_SHIFT = 5


def _table(shift: int) -> NDArray[np.float64]:
    sums = np.arange(-(1 << BITS - 1), 1 << BITS - 1) / (1 << shift)
    table: NDArray[np.float64] = 1 / (1 + np.exp(-sums))
    table[[0, -1]] = 0, 1  # the ends stand for all beyond them
    return table


FLOAT_TABLE = _table(FLOAT_SHIFT).astype(np.float32)
Q8_TABLE = np.rint(255 * _table(Q8_SHIFT)).astype(np.uint8)
