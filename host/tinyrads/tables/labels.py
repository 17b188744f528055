"""Reads which samples are known to be anomalies."""

from pathlib import Path

from tinyrads.tables.reading import read_sheet
from tinyrads.tables.sheet import Column, Sheet
from tinyrads_codegen.errors import TinyradsError

_MEANINGS = {
    **dict.fromkeys(("0", "false", "no", "normal"), False),
    **dict.fromkeys(("1", "true", "yes", "anomaly"), True),
}


def read_labels(path: Path, column: str | None = None) -> dict[str, bool]:
    """Whether each sample is an anomaly, by id.

    With `column`, the file is the data itself and the ids are its row numbers. Without, it has
    the columns `id` and `label`, or a single column with a label for each row.
    """
    sheet = read_sheet(path)
    if column is not None or len(sheet.columns) == 1:
        labels = labels_in(sheet, column or sheet.names[0])
        return {str(row): label for row, label in enumerate(labels, 1)}
    if sheet.headings is None and len(sheet.columns) == 2:
        sheet = sheet.renamed(("id", "label"))
    known: dict[str, bool] = {}
    for sample, label in zip(_plain(sheet["id"]), labels_in(sheet, "label"), strict=True):
        if known.setdefault(sample.replace("\\", "/"), label) != label:
            raise TinyradsError(f'{path} gives "{sample}" both labels. Delete one of its rows.')
    return known


def labels_in(sheet: Sheet, column: str) -> list[bool]:
    cells = [cell.lower() for cell in _plain(sheet[column])]
    for row, cell in enumerate(cells, 1):
        if cell not in _MEANINGS:
            raise TinyradsError(
                f'{sheet.source}: row {row} has the label "{cell}" in column "{column}". '
                "Write 1 for an anomaly and 0 for a normal sample."
            )
    return [_MEANINGS[cell] for cell in cells]


def _plain(column: Column) -> list[str]:
    """The cells, with each whole number in bare digits, however it was spelled."""
    pairs = zip(column.text(), column.numbers().tolist(), strict=True)
    return [str(int(number)) if number.is_integer() else text for text, number in pairs]
