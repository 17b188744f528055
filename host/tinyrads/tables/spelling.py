"""How people spell numbers. The patterns suit both Python's `re` and Arrow's RE2."""

import re
from collections.abc import Iterable

GAP = "[ '\u00a0\u202f\u2019]"  # between thousands
MINUS = "\u2212"


def _number(mark: str, group: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{group}]|{GAP})[0-9]{{3}})+)"
    finite = rf"(?:{whole}(?:[{mark}][0-9]+|[.]?)|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?"
    owed = rf"\({finite}\)|{finite}-"  # negative, as accountants write it
    return rf"(?i)^(?:[-+{MINUS}]?(?:{finite}|inf|infinity)|{owed}|true|false)$"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}  # by decimal mark

_FITS = {mark: re.compile(pattern).match for mark, pattern in NUMBER.items()}
_MISSING = re.compile(r"(?i)|-+|\?|[-+]?nan|n/?a|null|none|err|ovf|#[a-z/0]+[!?]?").fullmatch


def is_number(cell: str) -> bool:
    return any(fits(cell) for fits in _FITS.values())


def is_word(cell: str) -> bool:
    """Neither a number nor one of the ways to say that there is none."""
    return not is_number(cell) and not _MISSING(cell)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves to be decimal: 1,5 does, and 1,500 does not."""
    fitting = ([mark for mark, fits in _FITS.items() if fits(cell)] for cell in cells)
    return {marks[0] for marks in fitting if len(marks) == 1}
