"""A score file in memory: a few numbers a row, and the few rows that a report shows one by one."""

import heapq
import math
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.evaluation.score_files import DATA_SET, ScoreRow
from facevet.media.folders import VIDEO_SUFFIXES
from facevet.metrics.summary import UNSPECIFIED, VERDICTS, Categories, Outcomes
from facevet.tables import folded, known, normalise, split_names, write_table

_MISTAKES = 12
_GALLERY = 6
_UNSCORED = 50
MAX_VALUES = 20_000
MAX_KINDS = 200
"""Of attack types, and of data sets. Each has its own intervals."""
NO_VIDEO = 0
_VIDEO_SUFFIXES = tuple(VIDEO_SUFFIXES)
_RECORDING_COLUMNS = ("recording", "video", "video_id", "video_name")


class _Highest:
    def __init__(self, size: int) -> None:
        self._size, self._offers = size, 0
        self._heap: list[tuple[float, int, ScoreRow]] = []

    def offer(self, rank: float, row: ScoreRow) -> None:
        self._offers += 1
        if len(self._heap) < self._size:
            heapq.heappush(self._heap, (rank, -self._offers, row))
        elif rank > self._heap[0][0]:
            heapq.heapreplace(self._heap, (rank, -self._offers, row))

    @property
    def rows(self) -> list[ScoreRow]:
        return [row for *_, row in sorted(self._heap, reverse=True)]


class Showcase:
    def __init__(self) -> None:
        self.passed_attacks = _Highest(_MISTAKES)
        self.stopped_bona_fide = _Highest(_MISTAKES)
        self.gallery = {label: _Highest(_GALLERY) for label in ("bona_fide", "attack")}
        self.unscored: list[ScoreRow] = []
        self.reasons: Counter[tuple[str, str]] = Counter()
        """Unscored samples by reason and label."""

    def offer(self, row: ScoreRow) -> None:
        score, label, passed = row["score"], row["label"], row["verdict"] == "bona_fide"
        if score is None:
            self.reasons[row.get("reason") or "", label] += 1
            if len(self.unscored) < _UNSCORED:
                self.unscored.append(row)
            return
        if label == "attack" and passed:
            self.passed_attacks.offer(-score, row)
        elif label == "bona_fide" and not passed:
            self.stopped_bona_fide.offer(score, row)
        # Chosen by name, so that the gallery neither flatters nor changes from model to model.
        self.gallery[label].offer(zlib.crc32(ascii(row["path"]).encode()), row)


@dataclass(frozen=True)
class Sheet:
    outcomes: Outcomes
    columns: Mapping[str, Categories]
    videos: NDArray[np.int64]
    """Shared by the rows of one video, or `NO_VIDEO` for a loose picture."""
    recordings: NDArray[np.int64]
    """Shared by the rows of one recording, or else of one person. It may span several videos."""
    is_of_one_person: bool
    """Whether a class has one person and several recordings, which are then the groups."""
    showcase: Showcase


class _Column:
    """Numbers a column's texts as they come. Another spelling makes no new text."""

    def __init__(self, name: str, limit: int) -> None:
        self.name, self._limit = name, limit
        self._codes = array("i")
        self._code_of: dict[str, int] = {}
        self._texts: list[str] = []

    def add(self, text: str) -> int:
        # An empty cell is reported as "unspecified", so the two must be one value.
        code = self._code_of.setdefault(folded(text) or UNSPECIFIED, len(self._texts))
        if code == len(self._texts):
            if code == self._limit:
                raise DataError(
                    f"The column {self.name!r} has over {self._limit:,} different values, too "
                    "many to give figures for each. Merge them into fewer kinds."
                )
            self._texts.append(text)
        self._codes.append(code)
        return code

    def finish(self) -> Categories:
        return Categories(tuple(self._texts), np.asarray(self._codes))


class _SheetMaker:
    def __init__(self, columns: Sequence[str], by: Iterable[str] = ()) -> None:
        self._types = _Column("attack_type", MAX_KINDS)
        self._columns = {name: _Column(name, MAX_VALUES) for name in by}
        self._columns[DATA_SET] = _Column(DATA_SET, MAX_KINDS)
        names = {normalise(column): column for column in columns}
        self._recording_columns = [names[name] for name in _RECORDING_COLUMNS if name in names]
        self._is_attack, self._verdicts, self._grouped = array("b"), array("b"), array("b")
        self._scores, self._groups, self._videos = array("d"), array("q"), array("q")
        self._recordings = array("q")
        self._showcase = Showcase()

    def add(self, row: ScoreRow) -> ScoreRow:
        is_attack, score, path = row["label"] == "attack", row["score"], row["path"]
        self._is_attack.append(is_attack)
        self._scores.append(math.nan if score is None else score)
        self._verdicts.append(VERDICTS.index(row["verdict"]))
        kind = self._types.add(known(row.get("attack_type", "")) if is_attack else "")
        for name, column in self._columns.items():
            cell = row.get(name)
            column.add("" if cell is None else str(cell))

        data_set = row.get(DATA_SET)
        named = (known(row.get(column, "")) for column in self._recording_columns)
        recording = folded(next(filter(None, named), ""))
        if subject := known(row.get("subject", "")):
            # A fake has two people. The first is the one whose video it was.
            subject = "".join(split_names(folded(subject))[:1])
        video = path if path.lower().endswith(_VIDEO_SUFFIXES) else recording
        # Hashes stand in for names, of which there may be as many as rows.
        self._groups.append(hash((data_set, subject or ("recording", recording or path))))
        self._recordings.append(hash((data_set, subject, recording or video or subject or path)))
        self._grouped.append(bool(subject or video))
        # A fake shares its recording with the original, and two people may each have a "take1".
        self._videos.append(
            hash((data_set, subject, video, is_attack, kind)) if video else NO_VIDEO
        )
        self._showcase.offer(row)
        return row

    def finish(self) -> Sheet:
        if not self._scores:
            raise DataError("There are no samples to evaluate. Give rows below the header.")
        is_attack = np.asarray(self._is_attack).view(bool)
        people, recordings = np.asarray(self._groups), np.asarray(self._recordings)
        is_of_one_person = any(
            _all_equal(people[rows]) and not _all_equal(recordings[rows])
            for rows in (is_attack, ~is_attack)
        )
        outcomes = Outcomes(
            is_attack,
            np.asarray(self._scores),
            np.asarray(self._verdicts),
            self._types.finish(),
            _in_order_of_appearance(recordings if is_of_one_person else people),
            np.asarray(self._grouped).view(bool),
        )
        columns = {name: column.finish() for name, column in self._columns.items()}
        videos = np.asarray(self._videos)
        videos = np.where(videos == NO_VIDEO, NO_VIDEO, _in_order_of_appearance(videos) + 1)
        return Sheet(outcomes, columns, videos, recordings, is_of_one_person, self._showcase)


def sheet_of(
    rows: Iterable[ScoreRow],
    columns: Sequence[str],
    by: Iterable[str] = (),
    copy: Path | None = None,
) -> Sheet:
    """The rows are read, counted and written to `copy` in one pass."""
    maker = _SheetMaker(columns, by)
    if copy:
        write_table(copy, columns, map(maker.add, rows))
    else:
        for row in rows:
            maker.add(row)
    return maker.finish()


def _all_equal(values: np.ndarray) -> bool:
    return bool(np.all(values == values[:1]))


def _in_order_of_appearance(hashes: np.ndarray) -> NDArray[np.intp]:
    """Hashes differ from run to run, and the resamples must not."""
    _, firsts, members = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[members]
