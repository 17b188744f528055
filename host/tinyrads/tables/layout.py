"""Finds the headings and the first data row among titles, notes and units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from tinyrads.tables.spelling import is_number, is_word

Row = Sequence[str]
T = TypeVar("T")


@dataclass(frozen=True)
class Layout:
    headings: int | None  # index of their row
    first: int  # index of the first data row


def find_layout(rows: Sequence[Row]) -> Layout:
    """Given a file's first rows, not all of them empty, each without padding."""
    filled = [n for n, row in enumerate(rows) if any(row)]
    numeric = _numeric_columns([rows[n] for n in filled])
    if not numeric or _counts_columns(rows[filled[0]]):
        return Layout(filled[0], filled[0] + 1)

    def cells(n: int) -> list[str]:
        return [cell for column, cell in enumerate(rows[n]) if column in numeric]

    def is_data(n: int) -> bool:
        given = [cell for cell in cells(n) if cell]
        words = sum(map(is_word, given))
        labelled = 0 in numeric and is_word(rows[n][0])  # as in: id, 400, 410, 420
        ruled = not "".join(rows[n]).strip("-")  # under the headings, or for no units
        return len(rows[n]) > max(numeric) and 2 * words < len(given) and not (labelled or ruled)

    # A note such as "Rows, 40" can pass for data, but seldom three in a row.
    data = [is_data(n) for n in filled]
    body = next((n for i, n in enumerate(filled) if all(data[i : i + 3])), len(rows))
    # Headings fill most of their row, which a title does not. They come after notes.
    wordy = [n for n, ok in zip(filled, data, strict=True) if n < body and not ok]
    above = [n for n in wordy if 2 * sum(map(bool, cells(n))) >= len(numeric)]
    if not above:
        return Layout(None, filled[data.index(True)] if any(data) else filled[0])
    headings = max(above, key=lambda n: (_names(rows[n]), not _is_units(cells(n)), n))
    below = headings + 1
    return Layout(headings, below + (below in above and _is_units(cells(below))))


def last_rows(head: Sequence[T]) -> Sequence[T]:
    """Those of a file's first rows that are surely data."""
    return head[-min(len(head) // 3 + 1, 20) :]


def reach(row: Row) -> int:
    """The length of a row without its trailing empty cells."""
    return max((n for n, cell in enumerate(row, 1) if cell), default=0)


def _numeric_columns(rows: Sequence[Row]) -> set[int]:
    """Those with more numbers than words."""
    body = last_rows(rows)
    return {
        column
        for column in range(max(map(len, body)))
        for cells in [[row[column] for row in body if column < len(row)]]
        if sum(map(is_number, cells)) >= max(1, sum(map(is_word, cells)))
    }


def _counts_columns(row: Row) -> bool:
    """Whether it is 0, 1, 2..., which pandas writes above columns that have no names."""
    names = list(row[1:] if row[0] == "" else row)
    return len(names) > 2 and names == [str(n) for n in range(len(names))]


def _names(row: Row) -> int:
    return len(set(filter(is_word, row)))


def _is_units(cells: Row) -> bool:
    unit = re.compile(r"[(\[].*[)\]]|-*|1|(?![A-Z]{4})[^\s\d]{1,4}(?:/\S{1,4})?")
    return all(map(unit.fullmatch, cells)) and not all(map(is_number, cells))
