"""Reading CSV, with a row number in every complaint."""

import csv
import math
import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from facevet.core.errors import DataError
from facevet.core.types import Label
from facevet.tables.escaping import unescape
from facevet.tables.words import column_names, label_of

_SEPARATORS = ",;\t|"
_MAX_TITLE_ROWS = 30
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_AMBIGUOUS_LABEL = re.compile(r"[+-]?\d+([.,]\d*)?|true|false|yes|no|positive|negative", re.I)


class _NotCsvError(DataError):
    pass


@dataclass(slots=True)
class Row:
    number: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    """The rows below a header. Each iteration reads the file again, so memory stays level."""

    path: Path
    separator: str
    header_row: int
    header: tuple[str, ...]
    header_as_written: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(filter(None, self.header))

    def __iter__(self) -> Iterator[Row]:
        for number, record in islice(_records(self.path, self.separator), self.header_row, None):
            # Joining two files with `cat` repeats the header.
            if not any(record) or tuple(record) == self.header_as_written:
                continue
            row = Row(number, dict(zip(self.header, record, strict=False)))
            row.cells.pop("", None)
            if any(record[len(self.header) :]):
                raise self.error(
                    row,
                    f"it has {len(record)} cells and the header has {len(self.header)}. "
                    f"Put quotes round a value that holds {self.separator!r}.",
                )
            yield row

    def error(self, row: Row, message: str) -> DataError:
        return DataError(f"{self.path}, row {row.number}: {message}")

    def label(self, row: Row) -> Label:
        text = row["label"]
        if label := label_of(text):
            return label
        if not text:
            cause = "the label is empty"
        elif _AMBIGUOUS_LABEL.fullmatch(text):
            cause = f"the label {reprlib.repr(text)} is ambiguous, as data sets use it for either"
        else:
            cause = f"the label {reprlib.repr(text)} is unknown"
        raise self.error(row, f"{cause}. Write bona_fide or attack (or real/fake, live/spoof).")

    def number(self, row: Row, column: str) -> float:
        text = row[column].replace(",", ".").replace("\N{MINUS SIGN}", "-")
        if _NUMBER.fullmatch(text) and math.isfinite(value := float(text)):
            return value
        raise self.error(
            row,
            f"{column} {reprlib.repr(row[column])} is not a number. "
            "Write it like 0.25 or 0,25, with no unit or thousands separator.",
        )


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The table whose header names the `required` columns, whatever its separator and title."""
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise DataError(f"{path} {cause}. Give the path of a CSV file.")
    nearest: set[str] = set()
    for separator in _SEPARATORS:
        for number, record in _first_records(path, separator):
            header = column_names(record)
            found = set(required).intersection(header)
            if len(found) == len(required):
                _refuse_repeats(path, number, header)
                return Table(path, separator, number, tuple(header), tuple(record))
            nearest = max(nearest, found, key=len)
    missing = " or ".join(repr(column) for column in required if column not in nearest)
    raise DataError(
        f"{path} has no column {missing}. Start it with a header row: {','.join(required)}"
    )


def _refuse_repeats(path: Path, number: int, header: list[str]) -> None:
    for name, count in Counter(filter(None, header)).items():
        if count > 1:
            raise DataError(f"{path}, row {number}: two columns are named {name!r}. Rename one.")


def _first_records(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """With the wrong separator a sound file may not parse, which only rules that separator out."""
    with suppress(_NotCsvError):
        yield from islice(_records(path, separator), _MAX_TITLE_ROWS)


def _records(path: Path, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows, numbered as a spreadsheet shows them."""
    number = 0
    is_spent = False

    def lines(file: TextIO) -> Iterator[str]:
        nonlocal is_spent
        yield from file
        is_spent = True

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for record in csv.reader(lines(file), delimiter=separator, skipinitialspace=True):
                # The reader's strict mode sees this too, but also refuses a space after a quote.
                if is_spent:
                    raise csv.Error("a quote is never closed")
                number += 1
                yield number, [unescape(cell) for cell in record]
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise _NotCsvError(
            f"{path}, row {number + 1}: {error}. Check the quotes from there."
        ) from None
