"""Which columns of a table are features, and how to find them again in another."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tinyrads.tables.sheet import Doubles, Sheet, listed, name_key
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

MOST_COLUMNS = 10_000
LARGEST = 1e30  # beyond it, a difference of two float32 may overflow

_BOOKKEEPING = re.compile(
    r"(.* )?(u?u?id|label|timestamp)|index|unnamed: 0|serial( number)?|class|target"
    r"|(is )?(anomaly|outlier)|(date ?)?time( ?[(\[].*| [mu]?s)?|date"
)


@dataclass(frozen=True)
class Schema:
    columns: tuple[str, ...]  # all those of the training table, in its order
    headed: bool  # whether their names came from the file
    origins: dict[str, float]  # the features, each with what is subtracted from it

    @classmethod
    def choose(
        cls, sheets: Sequence[Sheet], carry: Sequence[str], guess: bool
    ) -> tuple[Self, list[str]]:
        """Also returns what to tell the user. `guess` looks for identifiers, times and labels."""
        first = sheets[0]
        if len(first.columns) > MOST_COLUMNS:
            raise TinyradsError(
                f"{first.source} has {len(first.columns):,} columns, and the limit is "
                f"{MOST_COLUMNS:,}. Give a row for each sample, or fewer columns."
            )
        named = {first.names[first.index(name)] for name in carry}
        whole = cls(first.names, first.headings is not None, dict.fromkeys(first.names, 0.0))
        matched = [whole.match(sheet) for sheet in sheets]
        origins: dict[str, float] = {}
        objections: dict[str, list[str]] = {}
        for name in (name for name in first.names if name not in named):
            if guess and _BOOKKEEPING.fullmatch(name_key(name)):
                objections.setdefault("named like an identifier, time or label", []).append(name)
                continue
            parts = [sheet[name].numbers() for sheet in matched]
            numbers = np.concatenate([part[np.abs(part) < LARGEST] for part in parts])
            if 2 * len(numbers) <= sum(map(len, parts)):
                objections.setdefault("mostly without numbers", []).append(name)
            elif guess and _counts_up(max(parts, key=len)):
                objections.setdefault("rising like a counter or a clock", []).append(name)
            else:
                origins[name] = _origin(numbers)
        notes = [
            f"Carried to the output, but not learned, being {reason}: {listed(names)}."
            for reason, names in objections.items()
        ]
        if not origins:
            raise TinyradsError(
                " ".join([f"{first.source} has no column to learn. Give one of readings.", *notes])
            )
        return cls(whole.columns, whole.headed, origins), notes

    @property
    def carried(self) -> list[str]:
        return [name for name in self.columns if name not in self.origins]

    def match(self, sheet: Sheet) -> Sheet:
        """The sheet under our names. Where either side has none, columns go by position."""
        if self.headed and sheet.headings is not None:
            return sheet
        for names in (self.columns, tuple(self.origins)):
            if len(names) == len(sheet.columns):
                return sheet.renamed(names)
        raise TinyradsError(
            f"{sheet.source} has {len(sheet.columns)} columns, and the training data "
            f"{len(self.columns)}. Without headings in both, give the same columns in order."
        )

    @np.errstate(over="ignore")
    def values(self, matched: Sheet) -> Floats:
        """Rows x features, with NaN for a cell that holds no number."""
        values = np.empty((len(self.origins), len(matched)), np.float32)
        for feature, (name, origin) in zip(values, self.origins.items(), strict=True):
            feature[:] = matched[name].numbers() - origin
        return np.ascontiguousarray(values.T)


def _counts_up(numbers: Doubles) -> bool:
    """In whole or even steps, unlike a reading by which the table happens to be sorted."""
    numbers = numbers[np.abs(numbers) < LARGEST]
    steps = np.diff(numbers)
    if len(steps) < 16 or steps.min() <= 0:
        return False
    return bool((numbers == numbers.round()).all() or steps.std() < steps.mean() / 2)


def _origin(numbers: Doubles) -> float:
    """A round number near the readings, if float32 would leave them under 1,000 steps. Else 0."""
    low, high = np.quantile(numbers, (0.01, 0.99)).tolist()
    if not 0 < high - low < abs(low) / 2**13:
        return 0.0
    return float(round(low, -math.ceil(math.log10(high - low))))
