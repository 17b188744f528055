"""Opens a table of any format. Each format's library is imported only when it is needed."""

import csv
import io
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

from tinyrads.tables.sheet import Column, NumberColumn, Sheet, listed
from tinyrads_codegen.errors import TinyradsError

MOST_BYTES = 1 << 30  # a table is held in memory, at a few times the size of its file


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _READERS and not path.is_dir()


def read_sheet(path: Path) -> Sheet:
    """Read a table with at least one data row. A file with an unknown suffix is taken for text."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise TinyradsError(f"{path} is larger than {MOST_BYTES >> 30} GiB. Split it.")
        return _READERS.get(path.suffix.lower(), _text)(path)
    except OSError as error:
        cause = error.strerror or error
        raise TinyradsError(f"Cannot read {path}: {cause}. Give the path of a table.") from error
    except (ValueError, EOFError, csv.Error) as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> TinyradsError:
    return TinyradsError(
        f"{path} is damaged, or not what its name says ({str(error)[:80]}). Save it again."
    )


def _text(path: Path) -> Sheet:
    from tinyrads.tables.delimited import read_text

    return read_text(path)


def _array(path: Path) -> Sheet:
    # A map checks the shape in the header against the file before anything is allocated.
    array = np.array(np.lib.format.open_memmap(path, "r"))
    if names := array.dtype.names:
        parts = [Sheet.of_array(str(path), array[name].ravel(), None) for name in names]
        return Sheet(str(path), names, tuple(part.columns[0] for part in parts))
    return Sheet.of_array(str(path), array, None)


def _parquet(path: Path) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet

    from tinyrads.tables.cells import TextColumn, doubles

    table = pyarrow.parquet.ParquetFile(path).read()
    if not table.num_rows or not table.num_columns:
        raise TinyradsError(f"{path} has no data rows. Give a table with at least one.")
    columns: list[Column] = []
    for name, chunks in zip(table.column_names, table.columns, strict=True):
        cells, where = chunks.combine_chunks(), f"{path}, column {name}"
        if pa.types.is_nested(cells.type):
            raise TinyradsError(f"{where} holds lists or records. Give each value a column.")
        if pa.types.is_floating(cells.type):
            columns.append(NumberColumn(doubles(cells.drop_null(), cells.is_valid())))
        else:
            columns.append(TextColumn(cells.cast(pa.string()), where))
    return Sheet(str(path), tuple(name.strip() for name in table.column_names), tuple(columns))


def _workbook(path: Path) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    from tinyrads.tables.delimited import parse
    from tinyrads.tables.spelling import is_number

    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = {
                name: [
                    [str(cell).removesuffix(".0" if type(cell) is float else "") for cell in row]
                    for row in book.get_sheet_by_name(name, load_merged_cells=False).iter_rows()
                ]
                for name in shown
            }
    except CalamineError as error:
        raise _damaged(path, error) from error
    tables = [name for name, rows in sheets.items() if any(map(is_number, chain(*rows[:100])))]
    if len(tables) > 1:
        raise TinyradsError(
            f"{path} has numbers on the sheets {listed(tables)}. Hide all but the one to read."
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(sheets[(tables or shown)[0]])
    return parse(str(path), text.getvalue(), ",")


_READERS: dict[str, Callable[[Path], Sheet]] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat"), _text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    ".parquet": _parquet,
    ".npy": _array,
}
