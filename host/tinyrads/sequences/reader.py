"""Turns a user's tables into a log."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from tinyrads.kinds.base import Columns, Hints
from tinyrads.kinds.table import Table
from tinyrads.sequences.log import SLACK, Log, Mask
from tinyrads.sequences.times import read_times
from tinyrads.tables import Sheet, labels_in, name_key, read_sheet
from tinyrads.tables.schema import LARGEST, Schema
from tinyrads.tables.sheet import Doubles, listed
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

MOST_ROWS = 5_000_000
_OUTPUT = ("id", "score", "alarm", "unit", "time", "rank", "why")


@dataclass(frozen=True)
class Reader:
    """What a model remembers of its tables."""

    schema: Schema
    carried: tuple[str, ...]
    unit: str | None  # with none, each file is a unit
    time: str | None  # with none, each row is a step after the last
    event: str | None
    step: float

    @property
    def features(self) -> tuple[str, ...]:
        return Table(self.schema).features

    @classmethod
    def study(cls, paths: Sequence[Path], hints: Hints) -> tuple[Self, Log, list[str]]:
        """Choose the features and find the step. Also returns what to tell the user."""
        sheets = _sheets(paths)
        first, roles = sheets[0], (hints.unit, hints.time, hints.event)
        unit, time, event = (name and first.names[first.index(name)] for name in roles)
        named = [name for name in (unit, time, event) if name]
        if len(set(named)) < len(named):
            raise TinyradsError(
                "--unit, --time and --event name the same column. Give each its own."
            )
        schema, notes = Schema.choose(sheets, (*named, *hints.carry), guess=True)
        carried = tuple(name for name in schema.carried if name not in (unit, time))
        reader = cls(schema, carried, unit, time, event, 1.0)
        log = reader._log(sheets, labelled=bool(event))
        if not len(intervals := _finite(log.intervals)):
            raise TinyradsError(
                f"No unit of {log.source} has two rows. Give --unit the column that names the "
                "machine, and a row for each of its readings."
            )
        step = float(np.quantile(intervals, 0.5, method="lower"))
        if gaps := np.count_nonzero(intervals > SLACK * step):
            notes.append(f"Histories start afresh after {gaps:,} gaps in time.")
        whole = np.isfinite(log.values).all(1)
        if (lacking := np.count_nonzero(~whole & ~log.events)) or not whole.any():
            worst = list(schema.origins)[np.isnan(log.values).sum(0).argmax()]
            problem = f'{lacking:,} rows lack a reading, most often of "{worst}"'
            if not whole.any():
                raise TinyradsError(f"In {log.source}, all {problem}. --carry such columns.")
            notes.append(
                f"{problem}, and histories start afresh after them. --carry it to ignore it."
            )
        return replace(reader, step=step), replace(log, step=step), notes

    def with_age(self, log: Log) -> tuple[Self, Log]:
        """With the time as one more feature."""
        assert self.time
        schema = replace(self.schema, origins=self.schema.origins | {self.time: 0.0})
        values = np.column_stack([log.values, log.times.astype(np.float32)])
        return replace(self, schema=schema), replace(log, values=values)

    def varying(self, log: Log, rows: Mask) -> tuple[Self, Log, list[str]]:
        """Without the features that are constant in these rows."""
        varies = np.ptp(log.values[rows], axis=0) > 0
        if not varies.any():
            raise TinyradsError(f"No reading in {log.source} ever changes. Give some that do.")
        kept = dict(pair for pair, k in zip(self.schema.origins.items(), varies, strict=True) if k)
        dropped = [name for name in self.schema.origins if name not in kept]
        return (
            replace(self, schema=replace(self.schema, origins=kept)),
            replace(log, values=log.values[:, varies]),
            [f"Constant, so not learned: {listed(dropped)}."] if dropped else [],
        )

    def read(self, paths: Sequence[Path], labelled: bool = False) -> Log:
        log = self._log(_sheets(paths), labelled)
        intervals = _finite(log.intervals)
        usual = np.median(intervals) if len(intervals) > 2 else self.step
        if (
            usual < self.step / SLACK
            or min(usual, intervals.min(initial=usual)) > self.step * SLACK
        ):
            raise TinyradsError(
                f'The rows of {log.source} are {usual:g} apart in "{self.time}", and those of the '
                f"training data were {self.step:g} (dates count in seconds). Resample them."
            )
        return log

    def columns(self, log: Log) -> Columns:
        """Unit, time and what is carried, for a log of one file and in that file's order."""
        (sheet,) = log.sheets
        columns: Columns = {
            "unit": sheet[self.unit].text() if self.unit else log.names * len(log),
            "time": sheet[self.time].text() if self.time else [str(n + 1) for n in log.order],
        }
        for name in (name for name in self.carried if name in sheet):
            columns[f"input_{name}" if name_key(name) in _OUTPUT else name] = sheet[name].text()
        return columns

    def lacking(self, readings: Floats) -> str:
        """Why a row cannot be judged."""
        names = np.array(list(self.schema.origins))[~np.isfinite(readings)]
        return "; ".join(f"{name} (no number)" for name in names)

    def dump(self) -> dict[str, Any]:
        return asdict(self) | {"schema": Table(self.schema).dump()[0]}

    @classmethod
    def load(cls, facts: dict[str, Any]) -> Self:
        schema = Table.load(facts["schema"], {}).schema
        return replace(cls(**facts), schema=schema, carried=tuple(facts["carried"]))

    def _log(self, sheets: Sequence[Sheet], labelled: bool) -> Log:
        sheets = [self._match(sheet) for sheet in sheets]
        cells = [name for sheet in sheets for name in self._units(sheet)]
        numbers = {name: n for n, name in enumerate(sorted(set(cells), key=lambda s: (len(s), s)))}
        units = np.array([numbers[name] for name in cells])
        if self.time:
            times = np.concatenate([read_times(sheet, self.time) for sheet in sheets])
        else:
            times = np.argsort(np.argsort(units, kind="stable")).astype(np.float64)
        values = np.concatenate([self.schema.values(sheet) for sheet in sheets])
        values[np.abs(values) >= LARGEST] = np.nan
        events = np.concatenate([self._events(sheet, labelled) for sheet in sheets])
        order = np.lexsort((times, units))
        log = Log(
            sheets,
            order,
            list(numbers),
            units[order],
            times[order],
            self.step,
            values[order],
            events[order],
        )
        for row in np.flatnonzero(log.intervals == 0)[:1]:
            remedy = "Delete one" if self.unit else "Delete one, or name the machine with --unit"
            raise TinyradsError(
                f"{log.source}: {log.place(row - 1)} and {log.place(row)} have the same "
                f'"{self.time}" for the unit "{log.names[log.units[row]]}". {remedy}.'
            )
        return log

    def _match(self, sheet: Sheet) -> Sheet:
        """New data has no event column, which matters where columns go by position."""
        others = tuple(name for name in self.schema.columns if name != self.event)
        short = len(sheet.columns) == len(others)
        return (replace(self.schema, columns=others) if short else self.schema).match(sheet)

    def _units(self, sheet: Sheet) -> list[str]:
        if not self.unit:
            return [sheet.source] * len(sheet)
        # Spaces that look alike must not split a unit in two.
        names = [" ".join(name.strip("\0").split()) for name in sheet[self.unit].text()]
        if "" in names:
            raise TinyradsError(
                f'{sheet.source}: row {names.index("") + 1} has no "{self.unit}". Fill it in.'
            )
        return names

    def _events(self, sheet: Sheet, labelled: bool) -> Mask:
        if self.event and (labelled or (self.event in sheet and any(sheet[self.event].text()))):
            return np.array(labels_in(sheet, self.event))
        return np.zeros(len(sheet), np.bool_)


def _sheets(paths: Sequence[Path]) -> list[Sheet]:
    sheets, rows = [], 0
    for path in paths:
        sheets.append(read_sheet(path))
        if (rows := rows + len(sheets[-1])) > MOST_ROWS:
            raise TinyradsError(
                f"{path} brings the rows to {rows:,}, and the limit is {MOST_ROWS:,}. "
                "Give fewer units at a time."
            )
    return sheets


def _finite(intervals: Doubles) -> Doubles:
    return intervals[np.isfinite(intervals)]
