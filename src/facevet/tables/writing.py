"""Writing CSV."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from facevet.core.files import write_atomically
from facevet.tables.escaping import escape


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a table that `read_table` reads back unchanged. None and NaN become empty cells."""
    with io.TextIOWrapper(content := io.BytesIO(), "utf-8", "backslashreplace", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(map(escape, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
        text.flush()
        write_atomically(path, content.getvalue())


def write_rows(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """A table of every column that the rows have. No rows, no file."""
    if rows:
        write_table(path, list({column: None for row in rows for column in row}), rows)


def _cell(value: object) -> str:
    is_missing = value is None or value != value
    return "" if is_missing else escape(str(value))
