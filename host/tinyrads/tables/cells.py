"""Columns of text, held by Arrow so that a million cells become numbers at once.

Nothing here hands Python values to Arrow or calls `to_numpy`: either imports pandas where it is
installed, which takes longer than all the rest of scoring a small table.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tinyrads.tables.sheet import Doubles
from tinyrads.tables.spelling import GAP, MINUS, NUMBER
from tinyrads_codegen.errors import TinyradsError


@dataclass(frozen=True)
class TextColumn:
    cells: pa.Array  # strings, without padding
    where: str  # the file and column, for messages
    marks: frozenset[str] = frozenset()  # decimal marks seen elsewhere in the file

    def __len__(self) -> int:
        return len(self.cells)

    def text(self, rows: slice = slice(None)) -> list[str]:
        return [cell or "" for cell in self.cells[rows].to_pylist()]

    def numbers(self) -> Doubles:
        if "," not in self.marks:
            try:
                return doubles(self.cells.drop_null(), self.cells.is_valid())
            except pa.ArrowInvalid:
                pass  # some cell is not a plain number
        fits = {mark: pc.match_substring_regex(self.cells, NUMBER[mark]) for mark in NUMBER}
        mark = self._mark(_mask(fits["."]), _mask(fits[","]))
        cells = self.cells.filter(fits[mark])
        for pattern, replacement in (
            (f"{GAP}|[{'.' if mark == ',' else ','}]", ""),
            (",", "."),
            (rf"^{MINUS}(.*)|^\((.*)\)$|(.*)-$", r"-\1\2\3"),
            ("(?i)true", "1"),
            ("(?i)false", "0"),
        ):
            cells = pc.replace_substring_regex(cells, pattern, replacement)
        return doubles(cells, fits[mark])

    def _mark(self, point: NDArray[np.bool_], comma: NDArray[np.bool_]) -> str:
        """The decimal mark, given which cells are numbers with each."""
        only_point, only_comma = point & ~comma, comma & ~point
        if only_point.any() and only_comma.any():
            raise TinyradsError(
                f"{self.where} mixes decimal marks: {self._first(only_point)}, but "
                f"{self._first(only_comma)}. Use one of them throughout."
            )
        if only_point.any() or only_comma.any():
            return "." if only_point.any() else ","
        if len(self.marks) == 1:
            return min(self.marks)
        if (unclear := point & _mask(pc.match_substring(self.cells, ","))).any():
            raise TinyradsError(
                f"{self.where}: {self._first(unclear)}, whose comma may mark decimals or "
                "thousands. Save it with decimal points and no thousands separators."
            )
        return "."

    def _first(self, chosen: NDArray[np.bool_]) -> str:
        row = int(chosen.argmax())
        return f'row {row + 1} has "{self.cells[row].as_py()}"'


def doubles(values: pa.Array, present: pa.Array) -> Doubles:
    """`values` in the places where `present` is true, and NaN in the others."""
    numbers = np.full(len(present), np.nan)
    numbers[_mask(present)] = np.from_dlpack(values.cast(pa.float64()))
    return numbers


def _mask(truths: pa.Array) -> NDArray[np.bool_]:
    """A null is false."""
    return np.from_dlpack(pc.and_kleene(truths, truths.is_valid()).cast(pa.uint8())).astype(bool)
