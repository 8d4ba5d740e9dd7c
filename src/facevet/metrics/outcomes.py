"""What happened to each sample, as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Verdict
from facevet.metrics.curves import Floats, share

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
BONA_FIDE, ATTACK, UNDETERMINED = range(len(VERDICTS))


@dataclass(frozen=True)
class Categories:
    """A text for each row, kept as its index in `names`."""

    names: tuple[str, ...]
    codes: NDArray[np.integer]

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.names, self.codes[rows])

    def rows_of_each(self) -> Iterator[tuple[str, NDArray[np.intp]]]:
        """Each text that occurs, with its rows."""
        order = np.argsort(self.codes, kind="stable")
        codes, starts = np.unique(self.codes[order], return_index=True)
        return zip((self.names[code] for code in codes), np.split(order, starts)[1:], strict=True)


@dataclass(frozen=True)
class Outcomes:
    is_attack: NDArray[np.bool_]
    scores: Floats
    """NaN for an unscored sample."""
    verdicts: NDArray[np.int8]
    """Indices in `VERDICTS`."""
    attack_types: Categories
    """Empty where unknown. Ignored for bona fide rows."""
    groups: NDArray[np.integer]
    """Rows of one person or recording share a number."""
    grouped: NDArray[np.bool_]
    """False where neither is known, so that a row stands alone only for want of better."""

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def errors(self) -> NDArray[np.bool_]:
        """Attacks that passed and bona fide samples that did not."""
        return (self.verdicts == BONA_FIDE) == self.is_attack

    @property
    def has_unit_scores(self) -> bool:
        """Whether no score lies outside 0 to 1."""
        return not np.any((self.scores < 0) | (self.scores > 1))

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.is_attack[rows],
            self.scores[rows],
            self.verdicts[rows],
            self.attack_types.take(rows),
            self.groups[rows],
            self.grouped[rows],
        )

    def rows_of_each_attack_type(self) -> Iterator[tuple[str, NDArray[np.intp]]]:
        attacks = np.flatnonzero(self.is_attack)
        for name, rows in self.attack_types.take(attacks).rows_of_each():
            yield name, attacks[rows]

    def decided(self, accept_below: float, reject_from: float) -> Self:
        """With the verdicts that these thresholds give."""
        cases = [self.scores < accept_below, self.scores >= reject_from]
        verdicts = np.select(cases, [BONA_FIDE, ATTACK], UNDETERMINED).astype(np.int8)
        return replace(self, verdicts=verdicts)

    def pooled(self, keys: np.ndarray, accept_below: float, reject_from: float) -> Self:
        """One row for each key, with the mean of its scores. A lone row keeps its verdict."""
        _, firsts, members, sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        totals = np.bincount(members, np.nan_to_num(self.scores))
        means = share(totals, np.bincount(members, ~np.isnan(self.scores)))
        pooled = replace(self.take(firsts), scores=means).decided(accept_below, reject_from)
        return replace(pooled, verdicts=np.where(sizes > 1, pooled.verdicts, self.verdicts[firsts]))
