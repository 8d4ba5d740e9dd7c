"""95% intervals from resampling whole groups (people or recordings), never their frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facevet.metrics.curves import Curve, Floats, share

Interval = tuple[float, float]
Rows = NDArray[np.bool_] | NDArray[np.intp]
"""A mask or indices."""

RESAMPLES = 1000
_TAIL = 0.025
_MAX_BUNDLES = 1000
_LEVELS_PER_CLASS = 400


class GroupBootstrap:
    """One seeded set of resamples, for any number of figures.

    Its cost is not resamples times rows: past 1,000 groups they are dealt at random into that many
    bundles, which are as independent as the groups, and figures come from each bundle's counts.
    A figure that rests on a single group has no interval.
    """

    def __init__(self, groups: ArrayLike, seed: int = 42) -> None:
        distinct, self._groups = np.unique(np.asarray(groups), return_inverse=True)
        random = np.random.default_rng(seed)
        self._size = size = min(len(distinct), _MAX_BUNDLES)
        self._bundles = (random.permutation(len(distinct)) % size)[self._groups]
        draws = random.integers(size, size=(RESAMPLES, size))
        self._times_drawn = np.array([np.bincount(row, minlength=size) for row in draws], float)

    def count_groups(self, rows: Rows) -> int:
        return len(np.unique(self._groups[rows]))

    def rate_interval(self, errors: NDArray[np.bool_], among: Rows) -> Interval | None:
        """Of the share of errors in the rows `among`."""
        return _interval(self._rates(errors, among), self.count_groups(among))

    def hter_interval(self, errors: NDArray[np.bool_], labels: ArrayLike) -> Interval | None:
        is_attack = np.asarray(labels, dtype=bool)
        classes = ~is_attack, is_attack
        groups = min(map(self.count_groups, classes))
        return _interval(self.hters(errors, classes), groups, weight=0.5)

    def hters(self, errors: NDArray[np.bool_], classes: Sequence[Rows]) -> Floats:
        """Of each resample. `classes` are the bona fide rows and the attacks."""
        return np.mean([self._rates(errors, rows) for rows in classes], axis=0)

    def ranking_intervals(
        self, labels: ArrayLike, scores: ArrayLike
    ) -> tuple[Interval | None, Interval | None]:
        """Of the AUC and of the EER."""
        values = np.asarray(scores, dtype=np.float64)
        is_attack = np.asarray(labels, dtype=bool)
        classes = [rows & ~np.isnan(values) for rows in (~is_attack, is_attack)]
        groups = min(map(self.count_groups, classes))
        if groups < 2:
            return None, None
        areas, rates = self.rankings(values, classes)
        return _interval(areas, groups, weight=0.5), _interval(rates, groups, weight=0.5)

    def rankings(self, values: Floats, classes: Sequence[Rows]) -> tuple[Floats, Floats]:
        """The AUC and the EER of each resample. `classes` are the scored rows of each."""
        edges = np.unique(np.concatenate([_thinned(values[rows]) for rows in classes]))
        histograms = [self._histograms(values, rows, edges) for rows in classes]
        # A hundred curves at a time keep the temporary arrays small.
        curves = [
            Curve(edges, *(times_drawn @ histogram for histogram in histograms))
            for times_drawn in np.split(self._times_drawn, RESAMPLES // 100)
        ]
        areas = np.concatenate([curve.area() for curve in curves])
        rates = np.concatenate([curve.equal_error()[0] for curve in curves])
        return areas, rates

    def _rates(self, errors: NDArray[np.bool_], among: Rows) -> Floats:
        bundles = self._bundles[among]
        wrong = np.bincount(bundles[errors[among]], minlength=self._size)
        total = np.bincount(bundles, minlength=self._size)
        return share(self._times_drawn @ wrong, self._times_drawn @ total)

    def _histograms(self, scores: Floats, rows: Rows, edges: Floats) -> Floats:
        levels = np.searchsorted(edges, scores[rows], side="right") - 1
        cells = self._bundles[rows] * len(edges) + levels
        counts = np.bincount(cells, minlength=self._size * len(edges))
        return counts.reshape(self._size, len(edges)).astype(np.float64)


def _interval(resampled: Floats, groups: int, weight: float = 1) -> Interval | None:
    """The middle of the resampled values, widened to what so few groups can't rule out.

    Resampling never shows a kind of group that the sample lacks: with no errors it would answer
    0 to 0. `weight` is how far the figure moves with one class's errors.
    """
    if groups < 2:
        return None
    low, middle, high = np.nanquantile(resampled, [_TAIL, 0.5, 1 - _TAIL]).tolist()
    unseen = weight * (1 - _TAIL ** (1 / groups))  # The exact binomial bound for no error at all.
    return min(low, middle * (1 - unseen)), max(high, middle + (1 - middle) * unseen)


def difference_interval(resampled: Floats, groups: int) -> Interval | None:
    """Of a difference between two AUCs, EERs or HTERs, widened as theirs are."""
    ends = _interval((resampled + 1) / 2, groups, weight=0.5)
    return ends and (2 * ends[0] - 1, 2 * ends[1] - 1)


def _thinned(scores: Floats) -> Floats:
    """Every score of a small class, and evenly ranked ones of a large class, from its lowest."""
    return np.sort(scores)[:: -(-len(scores) // _LEVELS_PER_CLASS)]
