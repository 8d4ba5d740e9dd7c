"""Score files: their rows as made from scored samples, or as read from anyone's CSV."""

import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from facevet.core.errors import DataError
from facevet.core.files import sha256_of
from facevet.core.types import Verdict
from facevet.datasets import manifest_row
from facevet.evaluation.folder import FRAMES_FILE, SCORES_FILE, Band, FileRecord, RunRecord
from facevet.evaluation.scoring import ScoredSample
from facevet.tables import Row, Table, label_of, normalise, read_table

ScoreRow = dict[str, Any]
"""Cells by column. `label` and `verdict` are in our words, and `score` is a float or None."""

DATA_SET = "data_set"
RESULT_COLUMNS = ("score", "verdict", "reason")
_SAMPLE_COLUMNS = ("path", "label", "attack_type", "subject", "recording", "split", DATA_SET)
FRAME_COLUMNS = (*_SAMPLE_COLUMNS, "frame", "time", *RESULT_COLUMNS)
DEFAULT_BAND = Band.at(0.5)
_REQUIRED = ("path", "label", "score")


def sample_row(result: ScoredSample) -> ScoreRow:
    cells = {
        f"manifest_{column}" if column in (DATA_SET, *RESULT_COLUMNS) else column: cell
        for column, cell in manifest_row(result.sample).items()
    }
    return cells | {
        "label": result.sample.label,
        DATA_SET: result.sample.source,
        "score": result.score,
        "verdict": result.verdict,
        "reason": result.reason,
    }


def frame_rows(result: ScoredSample) -> list[ScoreRow]:
    """A sample that shows no face still has a row, so that it counts."""
    row = sample_row(result)
    return [row | frame._asdict() for frame in result.frames] or [row]


def columns_of(names: Iterable[str]) -> list[str]:
    """Each once, with the results last."""
    return [*(name for name in dict.fromkeys(names) if name not in RESULT_COLUMNS), *RESULT_COLUMNS]


def read_rows(table: Table, band: Band | None) -> Iterator[ScoreRow]:
    """Verdicts come from `band`, or without one from the file."""
    for row in table:
        if not row["path"]:
            raise table.error(row, "the path is empty. Name the sample, or delete the row.")
        score = _score(table, row)
        cells: ScoreRow = row.cells
        if band is None:
            cells["verdict"] = _stated_verdict(table, row, score)
        else:
            cells["verdict"] = verdict = band.verdict(score)
            if score is not None and verdict != "undetermined":
                cells["reason"] = None
        cells["label"] = table.label(row)
        cells["score"] = score
        yield cells


def has_verdicts(table: Table) -> bool:
    return "verdict" in table.columns and any(row["verdict"] for row in table)


def _score(table: Table, row: Row) -> float | None:
    try:
        return table.number(row, "score") if row["score"] else None
    except DataError as error:
        raise DataError(f"{error} For an unscored sample, leave it empty.") from None


def _stated_verdict(table: Table, row: Row, score: float | None) -> Verdict:
    text = row["verdict"]
    if normalise(text) == "undetermined" or (not text and score is None):
        return "undetermined"
    verdict = label_of(text)
    if verdict is None:
        raise table.error(
            row,
            f"the verdict {reprlib.repr(text)} is unknown. Write bona_fide, attack or "
            "undetermined, or give --threshold to decide by the scores.",
        )
    if verdict == "bona_fide" and score is None:
        raise table.error(
            row,
            "the verdict is bona_fide but the score is empty. Fill it in, or write undetermined.",
        )
    return verdict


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
