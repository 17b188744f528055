"""A log: the rows of each unit together, in the order of time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tinyrads.tables import Sheet
from tinyrads.tables.sheet import Doubles
from tinyrads_codegen.network import Floats

Rows = NDArray[np.intp]  # places in a log
Mask = NDArray[np.bool_]

SLACK = 1.5  # a row that comes more than so many steps after the last follows a gap


@dataclass(frozen=True)
class Log:
    sheets: Sequence[Sheet]
    order: Rows  # where each row was, counting through all the sheets
    names: list[str]  # of the units
    units: Rows  # into `names`
    times: Doubles
    step: float  # the usual time between two rows
    values: Floats  # rows x features; NaN where a reading is missing
    events: Mask

    def __len__(self) -> int:
        return len(self.order)

    @property
    def source(self) -> str:
        return ", ".join(sheet.source for sheet in self.sheets)

    @property
    def intervals(self) -> Doubles:
        """Since the unit's row before; infinite for its first."""
        same = np.diff(self.units, prepend=-1) == 0
        return np.where(same, np.diff(self.times, prepend=0), np.inf)

    @property
    def lasts(self) -> Rows:
        """The latest row of each unit."""
        return np.flatnonzero(np.diff(self.units, append=-1))

    @property
    def counts_age(self) -> bool:
        """Whether time is each unit's own: nearly all start at step 0 or 1, and they end apart."""
        starts, ends = self.times[np.isinf(self.intervals)], self.times[self.lasts]
        from_new = np.mean((starts >= 0) & (starts <= self.step)) >= 0.9
        return bool(from_new and len(ends) >= 5 and np.mean(ends == ends.max()) <= 0.2)

    def depths(self, values: Floats) -> Rows:
        """How many rows of its run lie before each row; -1 if one of its `values` is not finite.

        A run starts with a unit, and again after a gap, an event or a missing reading.
        """
        whole, rows = np.isfinite(values).all(1), np.arange(len(self))
        starts = (self.intervals > SLACK * self.step) | np.roll(self.events | ~whole, 1)
        return np.where(whole, rows - np.maximum.accumulate(rows * starts), -1)

    def ranking(self, scores: Floats) -> Rows:
        """The units, by the score of their latest row: the highest first."""
        return np.argsort(-scores[self.lasts], kind="stable")

    def place(self, row: int) -> str:
        number = int(self.order[row])
        for sheet in self.sheets:
            if number < len(sheet):
                break
            number -= len(sheet)
        return f"row {number + 1}" + (f" of {sheet.source}" if len(self.sheets) > 1 else "")


def windows(values: Floats, depths: Rows, ends: Rows, length: int) -> Floats:
    """Ends x length x features. A short history is filled up with its first reading."""
    back = np.minimum(np.arange(length)[::-1], depths[ends, None].clip(0))
    rows: Rows = ends[:, None] - back
    return values[rows]


def hold_out(log: Log, marked: Mask, rng: np.random.Generator) -> Mask:
    """The rows of a fifth of the units: both of those with a marked row, and of the others."""
    has_mark = np.bincount(log.units, marked) > 0
    groups = (rng.permutation(np.flatnonzero(group)) for group in (has_mark, ~has_mark))
    return np.isin(log.units, np.concatenate([group[: len(group) // 5] for group in groups]))
