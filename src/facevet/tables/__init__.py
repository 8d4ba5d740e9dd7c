"""CSV files as people save them, and CSV files that are safe to open in a spreadsheet."""

from facevet.tables.reading import Row, Table, read_table
from facevet.tables.words import (
    Spellings,
    as_utf8,
    folded,
    known,
    label_of,
    normalise,
    split_names,
    split_of,
)
from facevet.tables.writing import write_rows, write_table

__all__ = [
    "Row",
    "Spellings",
    "Table",
    "as_utf8",
    "folded",
    "known",
    "label_of",
    "normalise",
    "read_table",
    "split_names",
    "split_of",
    "write_rows",
    "write_table",
]
