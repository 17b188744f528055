"""From rows of numbers to a lesson with the default recipe."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrads.kinds.base import Kind, Lesson
from tinyrads.tables.recipe import recipe_for, scaler_for, trains_on_nano
from tinyrads.tables.screening import screen
from tinyrads_codegen.errors import TinyradsError
from tinyrads_codegen.network import Floats

FEWEST_ROWS = 8


@dataclass(frozen=True)
class Gathered:
    """The usable samples of some files."""

    kind: Kind[Any]
    rows: Floats
    id: Callable[[int], str]  # of a row
    sources: Sequence[str]
    homes: NDArray[np.intp]  # which source each row is from
    set_aside: dict[str, str]
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for home, source in enumerate(self.sources):
            if (count := np.count_nonzero(self.homes == home)) < FEWEST_ROWS:
                lost = [f" Set aside {name}: {why}." for name, why in self.set_aside.items()]
                raise TinyradsError(
                    f"{source} has {count} usable samples.{''.join(lost[:1])} "
                    f"Give at least {FEWEST_ROWS}."
                )

    def lesson(self, contamination: float, rng: np.random.Generator) -> Lesson:
        rows, notes = self.rows, list(self.notes)
        trained, held_out = screen(rows, contamination, rng)
        if doubtful := int((~trained & ~held_out).sum()):
            notes.append(f"The {doubtful:,} most isolated samples are doubtful, and not learned.")
        if not trains_on_nano(rows.shape[1]):
            notes.append(
                f"A Nano has no room to train the default network on {rows.shape[1]} features. "
                "To train on boards, give fewer features or small --layers."
            )
        shares = [rows[trained & (self.homes == n)] for n in range(len(self.sources))]
        for source, share in zip(self.sources, shares, strict=True):
            if not len(share):
                raise TinyradsError(f"No sample of {source} is like the rest. Leave it out.")
        support = int(held_out.sum())
        recipe = recipe_for(scaler_for(rows[trained]), int(trained.sum()), support)
        return Lesson(self.kind, recipe, shares, rows[held_out], support, self.set_aside, notes)
