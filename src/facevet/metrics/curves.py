"""Error rates along a score axis: AUC, EER, the rates at a threshold and the threshold for a rate.

Labels are true (or 1) for an attack, and a higher score means attack. Only a score below a
threshold passes. A NaN score marks an unscored sample, which never passes, and which a ranking
leaves out.
"""

import math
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


class ErrorRates(NamedTuple):
    apcer: float
    """Of all attacks pooled."""
    bpcer: float

    @property
    def hter(self) -> float:
        return (self.apcer + self.bpcer) / 2


def error_rates(labels: ArrayLike, scores: ArrayLike, threshold: float = 0.5) -> ErrorRates:
    """The share of attacks that pass and of bona fide samples that don't. NaN for an absent class.

    >>> error_rates([0, 0, 1, 1], [0.1, 0.5, 0.6, 0.8])
    ErrorRates(apcer=0.0, bpcer=0.5)
    """
    is_attack = np.asarray(labels, dtype=bool)
    passed = np.asarray(scores, dtype=np.float64) < threshold
    return ErrorRates(
        float(share((passed & is_attack).sum(), is_attack.sum())),
        float(share((~passed & ~is_attack).sum(), (~is_attack).sum())),
    )


def threshold_for_apcer(
    labels: ArrayLike,
    scores: ArrayLike,
    target: float,
    attack_types: ArrayLike | None = None,
    weights: ArrayLike = 1,
) -> float:
    """The highest threshold that passes at most `target` of the attacks, of every type if given.

    Infinite where any threshold would do.
    """
    is_attack = np.asarray(labels, dtype=bool)
    attacks, shares = _of_class(is_attack, scores, weights)
    types = np.zeros(len(attacks)) if attack_types is None else np.asarray(attack_types)[is_attack]
    order = np.lexsort((attacks, types))
    starts = np.unique(types[order], return_index=True)[1]
    of_types = np.split(order, starts[1:])
    return min(_first_too_many(attacks[rows], shares[rows], target) for rows in of_types)


def threshold_for_bpcer(
    labels: ArrayLike, scores: ArrayLike, target: float, weights: ArrayLike = 1
) -> float:
    """The lowest threshold that stops at most `target` of the bona fide samples.

    Infinite where the unscored alone are more than that; far below 0 where any would do.
    """
    bona_fide, shares = _of_class(~np.asarray(labels, dtype=bool), scores, weights)
    order = np.argsort(-bona_fide)
    must_pass = -_first_too_many(-bona_fide[order], shares[order], target)
    return math.nextafter(must_pass, math.inf)


def _of_class(rows: np.ndarray, scores: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
    """Its scores, with the unscored above every threshold, and its weights."""
    values = np.asarray(scores, dtype=np.float64)[rows]
    return np.where(np.isnan(values), np.inf, values), np.broadcast_to(weights, rows.shape)[rows]


def _first_too_many(worst_first: Floats, weights: Floats, target: float) -> float:
    # The margin is for rounding: 0.29 * 100 is 28.999...
    allowed = np.searchsorted(np.cumsum(weights), target * weights.sum() + 1e-9, side="right")
    return float(worst_first[allowed]) if allowed < len(worst_first) else math.inf
