"""Reads a column of times: counters, or dates as people spell them."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from tinyrads.tables.sheet import Doubles, Sheet
from tinyrads_codegen.errors import TinyradsError

_EPOCH = datetime(1970, 1, 1)
_YEAR = 365 * 86400
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{6})?")
_YEAR_LAST = re.compile(r"(?<![\d:.])(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")


def read_times(sheet: Sheet, column: str) -> Doubles:
    """Numbers stay as they are. Dates become seconds since 1970, in UTC if they name no zone."""
    cells = sheet[column].text()
    spellings = dict.fromkeys(cells)
    times = sheet[column].numbers()
    where = f'{sheet.source}, column "{column}"'
    if np.isfinite(times).mean() <= 0.5 or all(map(_COMPACT.fullmatch, spellings)):
        day_first = _is_day_first(where, cells, spellings)
        seconds = {cell: _seconds(cell, day_first) for cell in spellings}
        times = np.array([seconds[cell] for cell in cells])
        if (times >= _YEAR).any():
            times[(times >= 0) & (times < _YEAR)] = np.nan  # these gave no year
    for row in np.flatnonzero(~np.isfinite(times))[:1]:
        raise TinyradsError(
            f'{where}: row {row + 1} has "{cells[row]}", which is no time like the others. '
            "Write numbers throughout, or dates such as 2026-03-31 or 2026-03-31 14:05+01:00."
        )
    return times


def _is_day_first(where: str, cells: list[str], spellings: Mapping[str, None]) -> bool:
    """Settled for the whole column, by any day after the 12th. Dots put the day first."""
    dates = [found for found in map(_YEAR_LAST.search, spellings) if found]
    day_first = next((date for date in dates if int(date[1]) > 12), None)
    month_first = next((date for date in dates if int(date[3]) > 12), None)
    unclear = next((date for date in dates if date[1] != date[3] and date[2] != "."), None)
    if day_first and month_first:
        unclear = month_first
    elif day_first or month_first or not unclear:
        return not month_first
    raise TinyradsError(
        f'{where}: row {cells.index(unclear.string) + 1} has "{unclear.string}", and the column '
        "does not show whether day or month comes first. Write dates as 2026-03-31."
    )


def _seconds(cell: str, day_first: bool) -> float:
    from dateutil import parser

    with suppress(ValueError):
        return _timestamp(datetime.fromisoformat(cell))
    day_first = day_first and bool(_YEAR_LAST.search(cell))  # 2026/03/04 is always in March
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings(action="error"):
        if len(cell) > 4 and any(map(str.isdigit, cell)):  # the parser takes "7" for a day
            return _timestamp(parser.parse(cell, default=_EPOCH, dayfirst=day_first))
    return np.nan


def _timestamp(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
