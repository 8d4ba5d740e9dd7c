"""The pictures in an evaluation's report: samples, and what a method drew while it trained."""

import contextlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from facevet.core.errors import DataError, MediaError
from facevet.evaluation.record import RunRecord
from facevet.evaluation.rows import DATA_SET, ScoreRow
from facevet.faces.detection import detect_faces
from facevet.media.opening import open_clip
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import crop_region
from facevet.report.pages import data_uri, picture_uri
from facevet.tables import read_table

# With its surroundings: a bezel or a paper's edge is often why a face was mistaken.
_SHOWN = InputSpec(crop="square", scale=2.4, size=280, colour="rgb", resize="bicubic")
_MAX_TABLE_ROWS = 60


@dataclass(frozen=True)
class Shown:
    row: ScoreRow
    picture: str | None


@dataclass(frozen=True)
class MethodTable:
    name: str
    columns: tuple[str, ...]
    rows: list[dict[str, str]]
    is_cut: bool


def with_pictures(rows: Iterable[ScoreRow], record: RunRecord | None) -> list[Shown]:
    """A row whose file is not at hand, or any row without `record`, goes without."""
    return [Shown(row, _picture(_file_of(row, record)) if record else None) for row in rows]


def method_pictures(record: RunRecord) -> dict[str, str]:
    return {
        path.stem: data_uri(path.read_bytes(), "image/png") for path in _outputs(record, "*.png")
    }


def method_tables(record: RunRecord) -> list[MethodTable]:
    tables = []
    for path in _outputs(record, "*.csv"):
        with contextlib.suppress(DataError):
            table = read_table(path, required=())
            rows = [row.cells for row in itertools.islice(table, _MAX_TABLE_ROWS + 1)]
            is_cut = len(rows) > _MAX_TABLE_ROWS
            tables.append(MethodTable(path.name, table.columns, rows[:_MAX_TABLE_ROWS], is_cut))
    return tables


def _outputs(record: RunRecord, pattern: str) -> list[Path]:
    # Someone else's run.json must not be able to pull any folder of this machine into a report.
    if record.outputs is None or not record.outputs.endswith(".outputs"):
        return []
    return sorted(path for path in Path(record.outputs).glob(pattern) if path.is_file())


def _file_of(row: ScoreRow, record: RunRecord) -> Path:
    if record.score_file:
        return Path(record.score_file.path).parent / row["path"]
    folder = next((data.folder for data in record.data if data.name == row.get(DATA_SET)), "")
    return Path(folder, row["path"])


def _picture(path: Path) -> str | None:
    try:
        with open_clip(path) as clip:
            (frame,) = clip.frames([len(clip.times) // 2])
            pixels = frame.coarsest(min(frame.width, frame.height) / (2 * _SHOWN.size))
        faces = detect_faces(pixels)
    except MediaError:
        return None
    if faces:
        x, y, width, height = crop_region(pixels.shape, faces[0], _SHOWN)
        pixels = pixels[y : y + height, x : x + width]
    return picture_uri(pixels, _SHOWN.size)
