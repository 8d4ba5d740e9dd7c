"""The annotated CSV: a face box, seven landmarks, and a label in which 1 is bona fide."""

import re

from facevet.core.types import Box, Face, Label, Point, Sample
from facevet.tables import Row, Table, label_of, normalise

BOX_COLUMNS = tuple(f"face_rect_{field}" for field in Box._fields)
LANDMARK_COLUMNS = tuple(f"landmark_{number}" for number in range(1, 15))

_LABELS: dict[str, Label] = {"1": "bona_fide", "0": "attack"}
_THOUSANDS = re.compile(r"[1-9]\d?,\d{3}")
_MAX_COORDINATE = 1_000_000


def is_annotated(table: Table) -> bool:
    """Only this exact format says what a bare 0 or 1 means."""
    return {"image_file", *BOX_COLUMNS} <= set(map(normalise, table.header_as_written))


def annotated_label(table: Table, row: Row) -> Label:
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


def read_face(table: Table, row: Row) -> Face | None:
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


def face_cells(face: Face) -> dict[str, object]:
    """The detector finds eye centres, so each centre stands for both corners of its eye."""
    left_eye, right_eye, *others = face.landmarks or [(0.0, 0.0)] * 5
    points = [left_eye, left_eye, right_eye, right_eye, *others]
    values = [*face.box, *(value for point in points for value in point)]
    return dict(zip((*BOX_COLUMNS, *LANDMARK_COLUMNS), values, strict=True))


def annotated_row(sample: Sample, face: Face) -> dict[str, object]:
    return {
        "image_file": sample.name,
        **face_cells(face),
        "label": int(sample.label == "bona_fide"),
        "spoof_type": "live" if sample.label == "bona_fide" else sample.attack_type,
    }


def _coordinates(table: Table, row: Row, columns: tuple[str, ...]) -> list[float]:
    if not any(row[column] for column in columns):
        return []
    for column in columns if table.separator == "," else ():
        if _THOUSANDS.fullmatch(row[column]):
            cause = f"the comma in {column} {row[column]!r} may mark thousands or decimals"
            raise table.error(row, f"{cause}. Leave it out, or write a decimal point.")
    values = [table.number(row, column) for column in columns]
    if max(map(abs, values)) > _MAX_COORDINATE:
        raise table.error(row, "a coordinate lies far outside any picture. Give them in pixels.")
    return values if any(values) else []


def _middle(first: Point, second: Point) -> Point:
    return (first[0] + second[0]) / 2, (first[1] + second[1]) / 2
