"""Figures that need no threshold.

Labels are true (or 1) for an attack, a higher score means attack, and a score that equals a
threshold is an attack. A NaN score marks an unscored sample, which a ranking leaves out.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


class EqualError(NamedTuple):
    rate: float
    threshold: float


@dataclass(frozen=True)
class Curve:
    """How many samples of each class have each distinct score, lowest score first.

    Counts may have leading axes, one curve each, which lets a bootstrap share these formulas.
    A rate of a class that has no sample is NaN.
    """

    scores: Floats
    bona_fide: np.ndarray
    attack: np.ndarray

    @classmethod
    def of(cls, labels: ArrayLike, scores: ArrayLike) -> Self:
        values = np.asarray(scores, dtype=np.float64)
        scored = ~np.isnan(values)
        is_attack = np.asarray(labels, dtype=bool)[scored]
        distinct, levels = np.unique(values[scored], return_inverse=True)
        counts = (
            np.bincount(levels[rows], minlength=len(distinct)) for rows in (~is_attack, is_attack)
        )
        return cls(distinct, *counts)

    @property
    def apcer(self) -> Floats:
        """At each of the len(scores) + 1 cuts, from below every score to above them all."""
        return _share_below_each_cut(self.attack)

    @property
    def bpcer(self) -> Floats:
        return 1 - _share_below_each_cut(self.bona_fide)

    def area(self) -> Floats:
        return np.asarray(np.trapezoid(1 - self.apcer, 1 - self.bpcer))

    def equal_error(self) -> tuple[Floats, NDArray[np.intp]]:
        """The mean of both rates where they are nearest, and that cut."""
        apcer, bpcer = self.apcer, self.bpcer
        # Rounded, so that float noise never picks between two equally good cuts.
        gaps = np.round(np.abs(apcer - bpcer), 12)
        means = (apcer + bpcer) / 2
        nearest = gaps == gaps.min(axis=-1, keepdims=True)
        cut = np.where(nearest, means, np.inf).argmin(axis=-1)
        return np.take_along_axis(means, cut[..., np.newaxis], axis=-1)[..., 0], cut

    def threshold_at(self, cut: int) -> float:
        """Midway between the scores on either side of a cut."""
        if cut == 0:
            return float(self.scores[0])
        above_last = float(np.nextafter(self.scores[cut - 1], np.inf))
        if cut == len(self.scores):
            return above_last
        return max(above_last, float(self.scores[cut - 1] / 2 + self.scores[cut] / 2))


def auc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Area under the ROC curve, ties counting half. NaN unless both classes have a score.

    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    curve = Curve.of(labels, scores)
    return float(curve.area()) if len(curve.scores) else np.nan


def eer(labels: ArrayLike, scores: ArrayLike) -> EqualError:
    """The equal error rate and its threshold. NaN unless both classes have a score.

    >>> eer([0, 0, 1, 1], [0.125, 0.25, 0.75, 0.875])
    EqualError(rate=0.0, threshold=0.5)
    """
    curve = Curve.of(labels, scores)
    rate, cut = curve.equal_error()
    threshold = np.nan if np.isnan(rate) else curve.threshold_at(int(cut))
    return EqualError(float(rate), threshold)


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """NaN where there is nothing to take a share of."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.true_divide(part, whole)


def _share_below_each_cut(counts: np.ndarray) -> Floats:
    below = np.insert(np.cumsum(counts, axis=-1), 0, 0, axis=-1)
    return share(below, below[..., -1:])
