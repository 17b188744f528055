"""Writes CSV in which no text can become a formula when a spreadsheet opens it."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tinyrads.files import write_atomically
from tinyrads.kinds.base import Cells

# Where commas are decimal marks, a spreadsheet also starts a cell after a semicolon or a tab.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[-+=@\uff0b\uff0d\uff1d\uff20])')
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?")
_QUOTED = re.compile(r'[,"\r\n]')


def format_csv(columns: Mapping[str, Cells], header: bool = True) -> str:
    """Lines of CSV. Floats read back exactly, and truth values are 0 or 1."""
    rows = zip(*map(_cells, columns.values()), strict=True)
    lines = [",".join(_cells(list(columns)))] if header else []
    return "\n".join([*lines, *map(",".join, rows), ""])


def write_csv(path: Path, columns: Mapping[str, Cells]) -> None:
    write_atomically(path, format_csv(columns).encode(errors="backslashreplace"))


def _cells(cells: Cells) -> Sequence[str]:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        form = "%d" if cells.dtype.kind != "f" else "%r" if cells.itemsize > 4 else "%.9g"
        return list(map(form.__mod__, cells.tolist()))
    texts = ("" if cell is None else str(cell) for cell in cells)
    return [text if not text or text.isalnum() else _escaped(text) for text in texts]


def _escaped(text: str) -> str:
    if not _NUMBER.fullmatch(text):
        text = _FORMULA.sub("'", text)
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text
