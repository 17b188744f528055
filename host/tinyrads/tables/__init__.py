"""Tables as users have them: one reader and one writer for every kind of data."""

from tinyrads.tables.labels import labels_in, read_labels
from tinyrads.tables.reading import is_table, read_sheet
from tinyrads.tables.sheet import Column, Sheet, name_key
from tinyrads.tables.writing import format_csv, write_csv

__all__ = [
    "Column",
    "Sheet",
    "format_csv",
    "is_table",
    "labels_in",
    "name_key",
    "read_labels",
    "read_sheet",
    "write_csv",
]
