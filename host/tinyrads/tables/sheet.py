"""A table in memory: named columns, each of which can be had as numbers or as text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from tinyrads_codegen.errors import TinyradsError

Doubles = NDArray[np.float64]


class Column(Protocol):
    def __len__(self) -> int: ...

    def numbers(self) -> Doubles:
        """NaN where a cell holds no number."""

    def text(self, rows: slice = ...) -> list[str]:
        """The cells as they were written, without padding."""


@dataclass(frozen=True)
class NumberColumn:
    values: NDArray[Any]

    def __len__(self) -> int:
        return len(self.values)

    def numbers(self) -> Doubles:
        return self.values.astype(np.float64)

    def text(self, rows: slice = slice(None)) -> list[str]:
        return [str(value).removesuffix(".0") for value in self.values[rows]]


@dataclass(frozen=True)
class Sheet:
    """Index i of a column is data row i + 1. Headings and empty rows are not counted."""

    source: str  # for messages
    headings: tuple[str, ...] | None
    columns: tuple[Column, ...]

    @classmethod
    def of_array(cls, source: str, array: NDArray[Any], headings: Sequence[str] | None) -> Self:
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf" or not array.size:
            raise TinyradsError(
                f"{source} is an array of {array.dtype} with shape {array.shape}. "
                "Give rows x columns of real numbers, at least one of each."
            )
        columns = tuple(map(NumberColumn, array.reshape(len(array), -1).T))
        return cls(source, None if headings is None else tuple(headings), columns)

    def __len__(self) -> int:
        return len(self.columns[0])

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The headings, with `column 3` for a third column that has none."""
        headings = self.headings or [""] * len(self.columns)
        return tuple(heading or f"column {n}" for n, heading in enumerate(headings, 1))

    def renamed(self, names: Sequence[str]) -> Self:
        return replace(self, headings=tuple(names))

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._places

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.index(name)]

    def index(self, name: str) -> int:
        """Find a column whatever its case or padding. The exact spelling settles a tie."""
        alike = self._places.get(name_key(name), [])
        found = [n for n in alike if self.names[n] == name] or alike
        if not found:
            raise TinyradsError(
                f'{self.source} has no column "{name}", only {listed(self.names)}. '
                "Add or rename it."
            )
        if len(found) > 1:
            raise TinyradsError(
                f'{self.source} has {len(found)} columns named "{name}". Rename all but one.'
            )
        return found[0]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for n, name in enumerate(self.names):
            places.setdefault(name_key(name), []).append(n)
        return places


def name_key(name: str) -> str:
    """What is left of a name without its case, padding and word separators."""
    return " ".join(re.findall(r"[^\s_]+", unicodedata.normalize("NFKC", name).casefold()))


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f'"{name}"' for name in names[:most]) + more
