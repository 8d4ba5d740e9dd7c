"""Opening a score file, with whatever is known of the run that wrote it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from facevet.core.errors import DataError
from facevet.core.files import sha256_of
from facevet.evaluation.folder import FRAMES_FILE, SCORES_FILE
from facevet.evaluation.record import Band, FileRecord, RunRecord
from facevet.evaluation.rows import DEFAULT_BAND, ScoreRow, columns_of, has_verdicts, read_rows
from facevet.tables import Table, read_table

_REQUIRED = ("path", "label", "score")


@dataclass(frozen=True)
class ScoreFile:
    table: Table
    frames: Table | None
    record: RunRecord
    band: Band | None
    """What decides the verdicts, unless the file's own stand."""
    changes_verdicts: bool

    @classmethod
    def open(cls, path: Path, threshold: float | None = None) -> Self:
        table = read_table(path, _REQUIRED)
        if next(iter(table), None) is None:
            raise DataError(f"{path} has a header and no rows. Add a row for each sample.")
        sha256, record, frames = sha256_of(path), RunRecord.in_folder(path.parent), None
        # A run's other files say nothing of scores that were edited since.
        if record is None or record.written.get(SCORES_FILE) != sha256:
            origin = FileRecord(path=str(path.absolute()), sha256=sha256)
            record = RunRecord(format="facevet-run-1", score_file=origin)
        elif record.wrote(path.with_name(FRAMES_FILE)):
            frames = read_table(path.with_name(FRAMES_FILE), _REQUIRED)
        stated = has_verdicts(table)
        if threshold is None and stated:
            return cls(table, frames, record, None, changes_verdicts=False)
        band = DEFAULT_BAND if threshold is None else Band.at(threshold)
        note = f"Verdicts come from the threshold {band.reject_from:g}, " + (
            "as the file has none and no --threshold was given."
            if threshold is None
            else "as given."
        )
        record = record.model_copy(update={"thresholds": band, "notes": (*record.notes, note)})
        return cls(table, frames, record, band, changes_verdicts=stated)

    @property
    def columns(self) -> list[str]:
        return columns_of(self.table.columns)

    def rows(self) -> Iterator[ScoreRow]:
        return read_rows(self.table, self.band)

    def frame_rows(self) -> Iterator[ScoreRow]:
        return read_rows(self.frames, self.band) if self.frames else iter(())
