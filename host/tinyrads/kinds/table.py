"""Tables: each row is a sample, each column of readings a feature."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Scaler, Verdicts
from tinyrads.kinds.base import Columns, Hints, Lesson, Recipe, Samples, Tensors
from tinyrads.tables import Sheet, read_sheet
from tinyrads.tables.recipe import recipe_for, scaler_for, trains_on_nano
from tinyrads.tables.schema import LARGEST, Schema
from tinyrads.tables.screening import screen
from tinyrads.tables.sheet import listed, name_key
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

FEWEST_ROWS = 8
_MOST_LISTED = 1000  # incomplete rows that a model file names
_RUN = 1 << 16
_OUTPUT = ("id", "score", "alarm", "why")


@dataclass(frozen=True)
class Rows(Samples):
    carried: Columns


class Gathered(NamedTuple):
    """The complete rows of some tables."""

    kind: "Table"
    rows: Floats
    homes: NDArray[np.intp]  # which table each row is from
    numbers: NDArray[np.intp]  # and its number there
    sources: list[str]
    set_aside: dict[str, str]
    notes: list[str]

    def id(self, row: int) -> str:
        return _id(self.sources, self.homes[row], self.numbers[row])


@dataclass(frozen=True)
class Table:
    name: ClassVar[str] = "table"
    schema: Schema

    @property
    def features(self) -> tuple[str, ...]:
        """A name says what a board must subtract from its reading, if anything."""
        return tuple(
            f"{name} {'-' if origin > 0 else '+'} {abs(origin):.15g}" if origin else name
            for name, origin in self.schema.origins.items()
        )

    @classmethod
    def starter(cls, features: tuple[str, ...]) -> tuple[Self, Recipe]:
        """For a board that gathers its own samples."""
        scaler = Scaler.standard(np.zeros(len(features)), np.ones(len(features)))
        schema = Schema(features, True, dict.fromkeys(features, 0.0))
        return cls(schema), recipe_for(scaler, rows=1000, support=200)

    @classmethod
    def study(
        cls, paths: Sequence[Path], hints: Hints, rng: np.random.Generator, known: Self | None
    ) -> Lesson:
        sheets = [read_sheet(path) for path in paths]
        return _lesson(cls.gather(sheets, hints, known, guess=True), hints, rng)

    @classmethod
    def study_rows(
        cls,
        parts: list[NDArray[Any]],
        names: Sequence[str] | None,
        hints: Hints,
        rng: np.random.Generator,
        known: Self | None,
    ) -> Lesson:
        """Like `study`, for arrays of rows x columns in which the caller has chosen the columns."""
        sheets = [Sheet.of_array(f"part {n}", part, names) for n, part in enumerate(parts, 1)]
        return _lesson(cls.gather(sheets, hints, known, guess=False), hints, rng)

    @classmethod
    def gather(
        cls, sheets: Sequence[Sheet], hints: Hints, known: Self | None, guess: bool
    ) -> Gathered:
        schema, notes = (known.schema, []) if known else Schema.choose(sheets, hints.carry, guess)
        rows = np.concatenate([schema.values(schema.match(sheet)) for sheet in sheets])
        homes = np.repeat(np.arange(len(sheets)), [len(sheet) for sheet in sheets])
        numbers = np.concatenate([np.arange(1, len(sheet) + 1) for sheet in sheets])
        sources, names = [sheet.source for sheet in sheets], list(schema.origins)
        usable = np.abs(rows) < LARGEST
        whole = usable.all(1)
        set_aside = {
            _id(sources, homes[row], numbers[row]): f'no number in "{names[usable[row].argmin()]}"'
            for row in np.flatnonzero(~whole)[:_MOST_LISTED]
        }
        if (count := int((~whole).sum())) > _MOST_LISTED:
            notes.append(f"In all, {count:,} rows lack a number and were set aside.")
        for source, count in zip(sources, np.bincount(homes, whole), strict=True):
            if count < FEWEST_ROWS:
                raise TinyradsError(
                    f"{source} has {count:.0f} samples with a number in every column, and "
                    f"training takes {FEWEST_ROWS}. Give more rows, or --carry a column with gaps."
                )
        kept = rows[whole], homes[whole], numbers[whole]
        if constant := [names[n] for n in np.flatnonzero(np.ptp(kept[0], axis=0) == 0)]:
            notes.append(f"Constant, so a change counts in its own unit: {listed(constant)}.")
        return Gathered(cls(schema), *kept, sources, set_aside, notes)

    def read(self, path: Path) -> Iterator[Rows]:
        sheet = self.schema.match(read_sheet(path))
        values = self.schema.values(sheet)
        for name, feature in zip(self.schema.origins, values.T, strict=True):
            if len(sheet) > 1 and np.isnan(feature).all() and (cell := sheet[name].text()[0]):
                raise TinyradsError(
                    f'{path} has no numbers in column "{name}": row 1 has "{cell}". '
                    "Write bare numbers, without units."
                )
        carried = {
            f"input_{name}" if name_key(name) in _OUTPUT else name: sheet[name]
            for name in self.schema.carried
            if name in sheet
        }
        for first in range(0, len(sheet), _RUN):
            run = slice(first, first + _RUN)
            yield Rows(
                list(map(str, range(1, len(sheet) + 1)[run])),
                values[run],
                {heading: column.text(run) for heading, column in carried.items()},
            )

    def explain(self, samples: Rows, verdicts: Verdicts) -> Columns:
        """For an alarm, the columns that are furthest from what the others suggest."""
        names, why = list(self.schema.origins), [""] * len(samples.ids)
        alarms = np.flatnonzero(verdicts.alarms)
        places = verdicts.places[alarms]
        finite = np.isfinite(samples.values[alarms[:, None], places])
        for row, worst, known in zip(alarms, places.tolist(), finite.tolist(), strict=True):
            gaps = [f"{names[n]} (no number)" for n, ok in zip(worst, known, strict=True) if not ok]
            why[row] = "; ".join(gaps or [names[n] for n in worst])
        return {"why": why, **samples.carried}

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        # As pairs, since their order is that of the features.
        return asdict(self.schema) | {"origins": list(self.schema.origins.items())}, {}

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self:
        return cls(Schema(tuple(facts["columns"]), facts["headed"], dict(facts["origins"])))


def _id(sources: Sequence[str], home: int, number: int) -> str:
    return f"row {number}" + (f" of {Path(sources[home]).name}" if len(sources) > 1 else "")


def _lesson(gathered: Gathered, hints: Hints, rng: np.random.Generator) -> Lesson:
    rows, notes = gathered.rows, list(gathered.notes)
    trained, held_out = screen(rows, hints.contamination, rng)
    support = int(held_out.sum())
    if doubtful := int((~trained & ~held_out).sum()):
        notes.append(f"The {doubtful:,} most isolated rows may be anomalies, and are not learned.")
    if not trains_on_nano(rows.shape[1]):
        notes.append(
            f"A Nano has no room to train the default network on {rows.shape[1]} features. "
            "To train on boards, --carry some columns or give small --layers."
        )
    shares = [rows[trained & (gathered.homes == n)] for n in range(len(gathered.sources))]
    for source, share in zip(gathered.sources, shares, strict=True):
        if not len(share):
            raise TinyradsError(f"No row of {source} is like the rest. Leave that file out.")
    return Lesson(
        gathered.kind,
        recipe_for(scaler_for(rows[trained]), int(trained.sum()), support),
        shares,
        calibration=rows[held_out],
        support=support,
        set_aside=gathered.set_aside,
        notes=notes,
    )
