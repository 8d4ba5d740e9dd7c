"""The rows of a score file: made from scored samples, or read from anyone's CSV."""

import reprlib
from collections.abc import Iterable, Iterator
from typing import Any

from facevet.core.errors import DataError
from facevet.core.types import Verdict
from facevet.datasets import manifest_row
from facevet.evaluation.record import Band
from facevet.evaluation.scoring import ScoredSample
from facevet.tables import Row, Table, label_of, normalise

ScoreRow = dict[str, Any]
"""Cells by column. `label` and `verdict` are in our words, and `score` is a float or None."""

DATA_SET = "data_set"
RESULT_COLUMNS = ("score", "verdict", "reason")
_SAMPLE_COLUMNS = ("path", "label", "attack_type", "subject", "recording", "split", DATA_SET)
FRAME_COLUMNS = (*_SAMPLE_COLUMNS, "frame", "time", *RESULT_COLUMNS)
DEFAULT_BAND = Band.at(0.5)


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
