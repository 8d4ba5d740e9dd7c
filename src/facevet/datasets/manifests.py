"""Manifests: CSV files with a row for each sample.

The annotated CSV is one with a face box, seven landmarks, and a label in which 1 is bona fide.
"""

import os
import re
import reprlib
import unicodedata
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path

from facevet.core.errors import DataError
from facevet.core.types import Box, Face, Label, Point, Sample, Split
from facevet.datasets.layouts import layouts
from facevet.datasets.names import local_name, scope_of, scoped
from facevet.media.folders import holds_video
from facevet.tables import (
    Row,
    Spellings,
    Table,
    as_utf8,
    known,
    label_of,
    normalise,
    read_table,
    split_names,
    split_of,
)

BOX_COLUMNS = tuple(f"face_rect_{field}" for field in Box._fields)
LANDMARK_COLUMNS = tuple(f"landmark_{number}" for number in range(1, 15))
_FACE_COLUMNS = (*BOX_COLUMNS, *LANDMARK_COLUMNS)
_READ_COLUMNS = ("path", "label", "attack_type", "subject", "recording", "split", "layout")

_LABELS: dict[str, Label] = {"1": "bona_fide", "0": "attack"}
_THOUSANDS = {",": re.compile(r"[1-9]\d?,\d{3}"), ";": re.compile(r"[1-9]\.\d{3}")}
"""By the file's separator, which suggests how its spreadsheet marks thousands."""
_MAX_COORDINATE = 1_000_000


def read_manifest(path: Path) -> list[Sample]:
    table = read_table(path, ("path", "label"))
    samples = list(map(_RowReader(table).sample, table))
    if not samples:
        raise DataError(f"{path} has a header and no rows. Add a row for each photo or video.")
    return samples


def manifest_row(sample: Sample) -> dict[str, str]:
    """The sample as a manifest gives it, with the user's own columns and its stated face."""
    return {
        "path": sample.name or str(sample.path),
        "label": sample.label,
        "attack_type": sample.attack_type,
        "subject": "|".join(map(local_name, sample.subjects)),
        "recording": local_name(sample.recording),
        "split": sample.split or "",
        **sample.columns,
        **(_face_cells(sample.face) if sample.face else {}),
    }


class _RowReader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.folder = table.path.parent
        self.locator = _Locator(self.folder)
        self.source = as_utf8(table.path.stem)
        self.scope = scope_of(self.folder)
        self.annotated = _is_annotated(table)
        self.has_faces = not set(BOX_COLUMNS).isdisjoint(table.columns)
        read = {*_READ_COLUMNS, *(_FACE_COLUMNS if self.has_faces else ())}
        self.own_columns = [column for column in table.columns if column not in read]
        self.layouts = layouts() if "layout" in table.columns else {}
        # Cells repeat, so each is worked out once and its result is shared.
        self.attack_type_of = cache(partial(_attack_type, Spellings()))
        self.subjects_of = cache(partial(_subjects, Spellings()))
        self.recording_of = cache(Spellings())

    def sample(self, row: Row) -> Sample:
        table = self.table
        label = _annotated_label(table, row) if self.annotated else table.label(row)
        path = self._file(row)
        layout = row["layout"] if row["layout"] in self.layouts else ""
        scope = self.layouts[layout].scope if layout else self.scope
        recording = self.recording_of(known(row["recording"]))
        if not recording and holds_video(path):
            recording = row["path"]
        columns = {column: row[column] for column in self.own_columns}
        if not layout and row["layout"]:
            columns["layout"] = row["layout"]
        return Sample(
            path,
            label,
            name=row["path"],
            source=self.source,
            attack_type=self.attack_type_of(row["attack_type"]) if label == "attack" else "",
            subjects=self.subjects_of(scope, row["subject"]),
            recording=scoped(scope, recording),
            split=self._split(row),
            face=_read_face(table, row) if self.has_faces else None,
            layout=layout,
            row=row.number,
            columns=columns,
        )

    def _file(self, row: Row) -> Path:
        name = row["path"]
        if not name:
            raise self.table.error(row, "the path is empty. Name a file, or delete the row.")
        if path := self.locator.find(name):
            return path
        raise self.table.error(
            row,
            f"there is no file {name[:300]!r}. Paths start at the manifest's folder, "
            f"{self.folder.resolve()}. Correct the path, or delete the row.",
        )

    def _split(self, row: Row) -> Split | None:
        text = known(row["split"])
        split = split_of(text)
        if text and not split:
            cause = f"the split {reprlib.repr(text)} is unknown"
            raise self.table.error(row, f"{cause}. Write train, validation or test.")
        return split


def _attack_type(spell: Spellings, cell: str) -> str:
    return "" if label_of(cell) == "bona_fide" else spell(known(cell))


def _subjects(spell: Spellings, scope: str, cell: str) -> tuple[str, ...]:
    return tuple(scoped(scope, spell(name)) for name in split_names(known(cell)))


class _Locator:
    """Lists each folder once, which is far quicker than asking after every file."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, tuple[Path, frozenset[str]]] = {}

    def find(self, name: str) -> Path | None:
        """The file, also if it was listed on Windows or with macOS's decomposed accents."""
        above, slash, last = name.rpartition("/")
        folder, files = self._listing(above + slash)
        if last in files:
            return folder / last
        portable = name.replace("\\", "/")
        spellings = name, portable, *(unicodedata.normalize(f, portable) for f in ("NFC", "NFD"))
        # Unlike Path.is_file, this doesn't raise on a name that is too long.
        return next(filter(os.path.isfile, map(self._root.joinpath, spellings)), None)

    def _listing(self, name: str) -> tuple[Path, frozenset[str]]:
        if name not in self._folders:
            folder = self._root / name
            try:
                with os.scandir(folder) as entries:
                    files = frozenset(entry.name for entry in entries if entry.is_file())
            except (OSError, ValueError):
                files = frozenset()
            self._folders[name] = folder, files
        return self._folders[name]


def _is_annotated(table: Table) -> bool:
    """Only this exact format says what a bare 0 or 1 means."""
    return {"image_file", *BOX_COLUMNS} <= set(map(normalise, table.header_as_written))


def _annotated_label(table: Table, row: Row) -> Label:
    digit, _, decimals = row["label"].replace(",", ".").partition(".")
    if digit not in _LABELS or decimals.strip("0"):
        return table.label(row)
    if digit == "0" and label_of(row["attack_type"]) == "bona_fide":
        raise table.error(
            row,
            f"the label 0 means attack in an annotated CSV, but spoof_type is "
            f"{row['attack_type']!r}. Write 1 for bona fide rows, or use bona_fide and attack.",
        )
    return _LABELS[digit]


def _read_face(table: Table, row: Row) -> Face | None:
    """The row's face. Empty cells or zeros leave it to the detector."""
    edges = _coordinates(table, row, BOX_COLUMNS)
    if not edges:
        return None
    box = Box(*map(round, edges))
    if min(box.width, box.height) < 1:
        raise table.error(row, "the face box has no area. Correct it, or empty its four cells.")
    values = _coordinates(table, row, LANDMARK_COLUMNS)
    if not values:
        return Face(box)
    points = list(zip(values[::2], values[1::2], strict=True))
    return Face(box, (_middle(*points[:2]), _middle(*points[2:4]), *points[4:]))


def _face_cells(face: Face) -> dict[str, str]:
    """The detector finds eye centres, so each centre stands for both corners of its eye."""
    left_eye, right_eye, *others = face.landmarks or [(0.0, 0.0)] * 5
    points = [left_eye, left_eye, right_eye, right_eye, *others]
    values = [*face.box, *(value for point in points for value in point)]
    return dict(zip(_FACE_COLUMNS, map(str, values), strict=True))


def as_annotated(row: Mapping[str, str]) -> dict[str, str]:
    """A manifest's row that has a face, in the annotated format."""
    rest = dict(row)
    is_live = rest.pop("label") == "bona_fide"
    return {
        "image_file": rest.pop("path"),
        **{column: rest.pop(column) for column in _FACE_COLUMNS},
        "label": str(int(is_live)),
        "spoof_type": rest.pop("attack_type") or ("live" if is_live else ""),
        **rest,
    }


def _coordinates(table: Table, row: Row, columns: tuple[str, ...]) -> list[float]:
    if not any(known(row[column]) for column in columns):
        return []
    thousands = _THOUSANDS.get(table.separator)
    for column in columns:
        if thousands and thousands.fullmatch(row[column]):
            cause = f"the mark in {column} {row[column]!r} may stand for thousands or decimals"
            raise table.error(row, f"{cause}. Write whole pixels, with no such mark.")
    values = [table.number(row, column) for column in columns]
    if max(map(abs, values)) > _MAX_COORDINATE:
        raise table.error(row, "a coordinate lies far outside any picture. Give them in pixels.")
    return values if any(values) else []


def _middle(first: Point, second: Point) -> Point:
    return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
