"""95% intervals from resampling whole groups (people or recordings), never their frames."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facevet.metrics.curves import Curve, Floats, share

Interval = tuple[float, float]
RESAMPLES = 1000
_TAIL = 0.025
_MAX_BUNDLES = 1000
_LEVELS_PER_CLASS = 400


class GroupBootstrap:
    """One seeded set of resamples, for any number of figures.

    Its cost does not grow with the resamples times the rows: past 1,000 groups they are dealt at
    random into that many bundles, which are as independent as the groups, and a figure is computed
    from each bundle's counts. A figure that rests on a single group has no interval.
    """

    def __init__(self, groups: ArrayLike, seed: int = 42) -> None:
        distinct, self._groups = np.unique(np.asarray(groups), return_inverse=True)
        random = np.random.default_rng(seed)
        self._size = min(len(distinct), _MAX_BUNDLES)
        self._bundles = (random.permutation(len(distinct)) % self._size)[self._groups]
        draws = random.integers(self._size, size=(RESAMPLES, self._size))
        self._times_drawn = np.array(
            [np.bincount(row, minlength=self._size) for row in draws], float
        )

    def count_groups(self, rows: NDArray[np.bool_]) -> int:
        return int(np.count_nonzero(np.bincount(self._groups[rows])))

    def rates(self, errors: NDArray[np.bool_], among: NDArray[np.bool_]) -> Floats:
        """In each resample, the share of the rows `among` that are `errors`."""
        counts = (
            np.bincount(self._bundles[rows], minlength=self._size)
            for rows in (errors & among, among)
        )
        return share(*(self._times_drawn @ count for count in counts))

    def rate_interval(self, errors: NDArray[np.bool_], among: NDArray[np.bool_]) -> Interval | None:
        return rate_interval(self.rates(errors, among), self.count_groups(among))

    def ranking_intervals(
        self, labels: ArrayLike, scores: ArrayLike
    ) -> tuple[Interval | None, Interval | None]:
        """The intervals of the AUC and of the EER."""
        values = np.asarray(scores, dtype=np.float64)
        is_attack = np.asarray(labels, dtype=bool)
        classes = [rows & ~np.isnan(values) for rows in (~is_attack, is_attack)]
        if min(map(self.count_groups, classes)) < 2:
            return None, None
        edges = np.unique(np.concatenate([_thinned(values[rows]) for rows in classes]))
        curves = Curve(edges, *(self._histograms(values, rows, edges) for rows in classes))
        return _middle(curves.area()), _middle(curves.equal_error()[0])

    def _histograms(self, scores: Floats, rows: NDArray[np.bool_], edges: Floats) -> Floats:
        levels = np.searchsorted(edges, scores[rows], side="right") - 1
        cells = self._bundles[rows] * len(edges) + levels
        counts = np.bincount(cells, minlength=self._size * len(edges))
        return self._times_drawn @ counts.reshape(self._size, len(edges))


def rate_interval(resampled: Floats, groups: int) -> Interval | None:
    """The middle of the resampled rates, widened to what so few groups can't rule out.

    Resampling never shows an error that the sample lacks, and would answer 0 to 0.
    """
    if groups < 2:
        return None
    low, high = _middle(resampled)
    unseen = 1 - _TAIL ** (1 / groups)  # The exact binomial bound for no error in `groups` trials.
    return min(low, 1 - unseen), max(high, unseen)


def _middle(resampled: Floats) -> Interval:
    low, high = np.nanquantile(resampled, [_TAIL, 1 - _TAIL])
    return float(low), float(high)


def _thinned(scores: Floats) -> Floats:
    """Every score of a small class, and evenly ranked ones of a large class, from its lowest."""
    return np.sort(scores)[:: -(-len(scores) // _LEVELS_PER_CLASS)]
