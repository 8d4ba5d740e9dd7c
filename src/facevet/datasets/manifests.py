"""Manifests: CSV files with a row for each sample."""

import reprlib
from functools import cache, partial
from pathlib import Path

from facevet.core.errors import DataError
from facevet.core.types import Sample, Split
from facevet.datasets import annotations
from facevet.datasets.locating import Locator
from facevet.datasets.names import local_name, scope_of, scoped
from facevet.datasets.research import LAYOUTS
from facevet.media.folders import VIDEO_SUFFIXES
from facevet.tables import (
    Row,
    Spellings,
    Table,
    as_utf8,
    known,
    label_of,
    read_table,
    split_names,
    split_of,
)

MANIFEST_COLUMNS = ("path", "label", "attack_type", "subject", "recording", "split")

_READ_COLUMNS = {
    *MANIFEST_COLUMNS,
    *annotations.BOX_COLUMNS,
    *annotations.LANDMARK_COLUMNS,
    "layout",
}
_VIDEO_SUFFIXES = tuple(VIDEO_SUFFIXES)


def read_manifest(path: Path) -> list[Sample]:
    table = read_table(path, ("path", "label"))
    samples = list(map(_RowReader(table).sample, table))
    if not samples:
        raise DataError(f"{path} has a header and no rows. Add a row for each photo or video.")
    return samples


def manifest_row(sample: Sample) -> dict[str, str]:
    """The sample as a manifest gives it, the user's own columns included."""
    return {
        "path": sample.name or str(sample.path),
        "label": sample.label,
        "attack_type": sample.attack_type,
        "subject": "|".join(map(local_name, sample.subjects)),
        "recording": local_name(sample.recording),
        "split": sample.split or "",
        **sample.columns,
    }


class _RowReader:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.folder = table.path.parent
        self.locator = Locator(self.folder)
        self.source = as_utf8(table.path.stem)
        self.scope = scope_of(self.folder)
        self.annotated = annotations.is_annotated(table)
        self.has_faces = not set(annotations.BOX_COLUMNS).isdisjoint(table.columns)
        unread = () if self.has_faces else annotations.LANDMARK_COLUMNS
        self.own_columns = [
            column for column in table.columns if column not in _READ_COLUMNS or column in unread
        ]
        # Cells repeat, so each is worked out once and its result is shared.
        self.attack_type_of = cache(partial(_attack_type, Spellings()))
        self.subjects_of = cache(partial(_subjects, Spellings()))
        self.recording_of = cache(partial(_recording, Spellings()))

    def sample(self, row: Row) -> Sample:
        table = self.table
        label = annotations.annotated_label(table, row) if self.annotated else table.label(row)
        path = self._file(row)
        layout = row["layout"] if row["layout"] in LAYOUTS else ""
        scope = LAYOUTS[layout].scope if layout else self.scope
        recording = self.recording_of(row["recording"])
        if not recording and path.name.lower().endswith(_VIDEO_SUFFIXES):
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
            face=annotations.read_face(table, row) if self.has_faces else None,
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


def _recording(spell: Spellings, cell: str) -> str:
    return spell(known(cell))
