"""Reads text with commas, semicolons, tabs, bars or spaces between its cells."""

import csv
import io
import re
from functools import reduce
from itertools import islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tinyrads.tables.cells import TextColumn
from tinyrads.tables.layout import find_layout, last_rows, reach
from tinyrads.tables.sheet import Sheet
from tinyrads.tables.spelling import decimal_marks, is_number
from tinyrads_codegen.errors import TinyradsError

_HEAD = 100  # rows that show the layout
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # of two that fit, the earlier
_DELIMITERS = "\t;|, "  # likewise: a comma may be a decimal mark


def read_text(path: Path) -> Sheet:
    text = _decoded(path).replace("\r\n", "\n").replace("\r", "\n")
    text = text.removeprefix("# ")  # as NumPy writes a header
    delimiter = _delimiter(text)
    if delimiter == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    return parse(str(path), text, delimiter)


def parse(source: str, text: str, delimiter: str) -> Sheet:
    """The `csv` module reads the uneven head of the text, and Arrow the body."""
    lines = csv.reader(_lines(text), delimiter=delimiter, skipinitialspace=True)
    head, starts = [], [0]  # each row, and the line on which it starts
    for row in islice(lines, _HEAD):
        head.append([cell.strip() for cell in row])
        starts.append(lines.line_num)
    if not any(map(any, head)):
        raise TinyradsError(f"{source} is empty. Give a table with at least one data row.")
    layout = find_layout(head)
    sample = [row for row in head[layout.first :] if any(row)]
    if not sample:
        raise TinyradsError(f"{source} has no data rows. Give a table with at least one.")
    widths = list(map(len, sample))
    width = max(widths, key=widths.count)
    headings = [""] * width if layout.headings is None else head[layout.headings]
    if delimiter == "," and len(headings) == 1 and all(is_number(",".join(r)) for r in sample):
        return parse(source, text, ";")  # one column, whose commas are decimal marks
    if reach(headings) > width or len(headings) < max(map(reach, sample[:1])):
        raise TinyradsError(
            f"{source} has {reach(headings)} headings, but {len(sample[0])} cells in row 1. "
            "Give each column one heading, and quote cells that hold the separator."
        )
    columns = _tidied(
        _cells(source, _body(text, starts[layout.first], delimiter), delimiter, width)
    )
    marks = frozenset(decimal_marks(cell for row in sample for cell in row))
    named = [
        (heading, cells)
        for heading, cells in zip(headings + [""] * width, columns, strict=False)
        if heading or pc.max(pc.binary_length(cells)).as_py()
    ]
    _refuse_totals(source, named[0][1])
    return Sheet(
        source,
        None if layout.headings is None else tuple(heading for heading, _ in named),
        tuple(
            TextColumn(cells, f"{source}, column {heading or n}", marks)
            for n, (heading, cells) in enumerate(named, 1)
        ),
    )


def _decoded(path: Path) -> str:
    readings = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1)
    if not readings:
        raise TinyradsError(f"{path} is not text that can be read. Save it as CSV in UTF-8.")
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text[: 1 << 22])


def _delimiter(text: str) -> str:
    lines = [line for line in islice(_lines(text), _HEAD) if line.strip()]
    rows = re.sub(r'"[^"]*"', "x", "".join(lines)).split("\n")
    sample = map(_outline, last_rows([row for row in rows if row]))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff("\n".join(sample), _DELIMITERS).delimiter
    except csv.Error:
        return ","  # a single column, or rows so uneven that parsing will name one


def _outline(row: str) -> str:
    """Without what would mislead the sniffer: padding, and decimal commas between spaces."""
    words = [word for word in row.split(" ") if word]
    return " ".join(["0"] * len(words) if len(words) > 1 and all(map(is_number, words)) else words)


def _body(text: str, line: int, delimiter: str) -> bytes:
    text = text.split("\n", line)[-1]
    if delimiter != " " and f'{delimiter} "' in text:  # Arrow takes no padded quote
        text = re.sub(rf'("[^"]*")|(?<=[{delimiter}]) +(?=")', r"\1", text)
    return text.encode()


def _cells(source: str, body: bytes, delimiter: str, width: int) -> list[pa.ChunkedArray]:
    uneven = []

    def judge(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(_DELIMITERS):
            return "skip"
        uneven.append(row)
        return "error"

    names = [str(n) for n in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=judge
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise
        raise TinyradsError(
            f"{source}: row {uneven[0].number} has {uneven[0].actual_columns} cells where the "
            f"others have {width}: {uneven[0].text[:60]!r}. Complete or delete it."
        ) from error
    return list(table.columns)


def _tidied(columns: list[pa.ChunkedArray]) -> list[pa.Array]:
    """Without padding and without empty rows. In place, so that only a column is held twice."""
    for n, column in enumerate(columns):
        columns[n] = pc.utf8_trim_whitespace(column).combine_chunks()
    filled = reduce(pc.add, map(pc.binary_length, columns)).cast(pa.bool_())
    return [column.filter(filled) for column in columns] if filled.false_count else columns


def _refuse_totals(source: str, first_column: pa.Array) -> None:
    if re.fullmatch(r"(?i)(grand )?(totals?|sum):?", first_column[-1].as_py()):
        raise TinyradsError(f"{source}: row {len(first_column)} holds totals. Delete it.")
