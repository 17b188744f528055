"""Tables: each row is a sample, each column of readings a feature."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads.detector import Scaler, Verdicts
from tinyrads.kinds.base import Columns, Hints, Lesson, Recipe, Samples, Tensors
from tinyrads.tables import Sheet, read_sheet, write_csv
from tinyrads.tables.glitches import glitches
from tinyrads.tables.lesson import Gathered
from tinyrads.tables.recipe import recipe_for
from tinyrads.tables.schema import LARGEST, Schema
from tinyrads.tables.sheet import listed, name_key
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

_MOST_LISTED = 1000  # incomplete rows that a model file names
_RUN = 1 << 16
_OUTPUT = ("id", "score", "alarm", "why")


@dataclass(frozen=True)
class Rows(Samples):
    carried: Columns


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
        return cls.gather(paths, hints, known).lesson(hints.contamination, rng)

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
        sheets = [Sheet.of_array(f"Part {n}", part, names) for n, part in enumerate(parts, 1)]
        return cls._gather(sheets, hints, known, guess=False).lesson(hints.contamination, rng)

    @classmethod
    def gather(cls, paths: Sequence[Path], hints: Hints, known: Self | None) -> Gathered:
        return cls._gather([read_sheet(path) for path in paths], hints, known, guess=True)

    @classmethod
    def _gather(
        cls, sheets: Sequence[Sheet], hints: Hints, known: Self | None, guess: bool
    ) -> Gathered:
        schema, notes = (known.schema, []) if known else Schema.choose(sheets, hints.carry, guess)
        names, sources = list(schema.origins), [sheet.source for sheet in sheets]
        rows = np.concatenate([schema.values(schema.match(sheet)) for sheet in sheets])
        homes = np.repeat(np.arange(len(sheets)), [len(sheet) for sheet in sheets])

        def id_of(row: int) -> str:
            number = row + 1 - homes.searchsorted(homes[row])
            return f"row {number}" + (f" of {sources[homes[row]]}" if len(sources) > 1 else "")

        def flaw(row: int) -> str:
            column = usable[row].argmin()
            return f'{"a glitch" if numeric[row, column] else "no number"} in "{names[column]}"'

        numeric = np.abs(rows) < LARGEST
        usable = numeric & ~glitches(rows)
        whole, broken = np.flatnonzero(usable.all(1)), np.flatnonzero(~usable.all(1))
        set_aside = {id_of(row): flaw(row) for row in broken[:_MOST_LISTED].tolist()}
        if len(broken) > _MOST_LISTED:
            notes.append(f"In all, {len(broken):,} rows lack a reading and were set aside.")
        rows = rows[whole]
        if constant := [names[n] for n in np.flatnonzero((rows == rows[:1]).all(0))]:
            notes.append(f"Constant, so a change counts in its own unit: {listed(constant)}.")
        return Gathered(
            cls(schema), rows, lambda n: id_of(whole[n]), sources, homes[whole], set_aside, notes
        )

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

    def write(self, path: Path, values: Floats) -> None:
        """Save samples in a form that `read` takes."""
        columns = zip(self.schema.origins.items(), values.T, strict=True)
        write_csv(
            path,
            {
                name: feature + np.float64(origin) if origin else feature
                for (name, origin), feature in columns
            },
        )

    def dump(self) -> tuple[dict[str, Any], Tensors]:
        # As pairs, since their order is that of the features.
        return asdict(self.schema) | {"origins": list(self.schema.origins.items())}, {}

    @classmethod
    def load(cls, facts: dict[str, Any], tensors: Tensors) -> Self:
        return cls(Schema(tuple(facts["columns"]), facts["headed"], dict(facts["origins"])))
