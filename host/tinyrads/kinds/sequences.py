"""Sequences with no failure on record: each row is a sample, with the rows just before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from tinyrads.detector import Verdicts
from tinyrads.kinds.base import Columns, Hints, Lesson, Tensors
from tinyrads.kinds.table import Rows
from tinyrads.sequences import log as logs
from tinyrads.sequences.log import Log, Mask, hold_out, windows
from tinyrads.sequences.reader import Reader
from tinyrads.tables.glitches import glitches
from tinyrads.tables.lesson import FEWEST_ROWS
from tinyrads.tables.recipe import recipe_for, scaler_for
from tinyrads.tables.screening import screen
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

_LONGEST = 16  # rows in a window
_INPUTS = 96  # that a window comes to, about: a Nano has room to train on so many
_MOST_WINDOWS = 200_000  # to learn from
_RUN = 1 << 14


@dataclass(frozen=True)
class Sequences:
    name: ClassVar[str] = "sequences"
    reader: Reader
    window: int

    @property
    def features(self) -> tuple[str, ...]:
        """The oldest row first."""
        lags = [f" [t-{lag}]" if lag else "" for lag in reversed(range(self.window))]
        return tuple(name + lag for lag in lags for name in self.reader.features)

    @classmethod
    def study(
        cls, paths: Sequence[Path], hints: Hints, rng: np.random.Generator, known: Self | None
    ) -> Lesson:
        if known:
            kind, log, notes = known, known.reader.read(paths), list[str]()
        else:
            reader, log, notes = Reader.study(paths, hints)
            kind = cls(reader, min(max(_INPUTS // len(reader.features), 2), _LONGEST))
        wild = glitches(log.values)
        for column in np.flatnonzero(wild.any(0)):
            rows = np.flatnonzero(wild[:, column])
            notes.append(
                f'Set aside (a glitch in "{list(kind.reader.schema.origins)[column]}"): '
                f"{log.place(rows[0])}" + f" and {len(rows) - 1:,} more" * (len(rows) > 1) + "."
            )
        depths = log.depths(np.where(wild, np.nan, log.values))
        ends = np.sort(rng.permutation(np.flatnonzero(depths >= 0))[:_MOST_WINDOWS])
        samples = kind._samples(log, depths, ends)
        held_out = _held_out(log, rng)[ends]
        if min(held_out.sum(), (~held_out).sum()) < FEWEST_ROWS:
            raise TinyradsError(
                f"{log.source} has {len(ends)} complete rows: too few to learn from some and set "
                "the threshold on others. Give longer histories."
            )
        normal = np.logical_or(*screen(samples, hints.contamination, rng))
        trained, calibration = normal & ~held_out, samples[normal & held_out]
        homes = np.searchsorted(np.cumsum(list(map(len, log.sheets))), log.order[ends], "right")
        shares = [samples[trained & (homes == n)] for n in np.unique(homes[trained])]
        support = max(len(calibration) // kind.window, 1)  # windows overlap
        recipe = recipe_for(scaler_for(samples[trained]), int(trained.sum()), support)
        return Lesson(kind, recipe, shares, calibration, support, notes=notes)

    def read(self, path: Path) -> Iterator[Rows]:
        log = self.reader.read([path])
        depths, back, told = log.depths(log.values), np.argsort(log.order), self.reader.columns(log)
        for run in (slice(first, first + _RUN) for first in range(0, len(log), _RUN)):
            yield Rows(
                list(map(str, log.order[back[run]] + 1)),
                self._samples(log, depths, back[run]),
                {heading: cells[run] for heading, cells in told.items()},
            )

    def explain(self, samples: Rows, verdicts: Verdicts) -> Columns:
        names, why = list(self.reader.schema.origins), [""] * len(samples.ids)
        for row in np.flatnonzero(verdicts.alarms):
            worst = dict.fromkeys(names[place % len(names)] for place in verdicts.places[row])
            why[row] = self.reader.lacking(samples.values[row, -len(names) :]) or "; ".join(worst)
        return {"why": why, **samples.carried}

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        return {"reader": self.reader.dump(), "window": self.window}, {}

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self:
        return cls(Reader.load(facts["reader"]), facts["window"])

    def _samples(self, log: Log, depths: logs.Rows, ends: logs.Rows) -> Floats:
        return windows(log.values, depths, ends, self.window).reshape(len(ends), -1)


def _held_out(log: Log, rng: np.random.Generator) -> Mask:
    """Whole units if there are enough, else the last fifth of each: never overlapping windows."""
    rows = hold_out(log, log.events, rng)
    to_go = log.lasts[log.units] - np.arange(len(log))
    return rows if rows.any() else 5 * to_go < np.bincount(log.units)[log.units]
