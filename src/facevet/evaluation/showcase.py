"""The few rows that a report shows one by one."""

import heapq
import zlib
from collections import Counter

from facevet.evaluation.rows import ScoreRow

_MISTAKES = 12
_GALLERY = 6
_UNSCORED = 50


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
