"""Error rates at a threshold, and thresholds for an error rate.

Only a score below the threshold passes, so an unscored (NaN) sample never does.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from facevet.metrics.curves import Floats, share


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
