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
    labels: ArrayLike, scores: ArrayLike, target: float, attack_types: ArrayLike | None = None
) -> float:
    """The highest threshold that passes at most `target` of the attacks, of every type if given.

    Infinite where any threshold would do.
    """
    is_attack = np.asarray(labels, dtype=bool)
    # NaN sorts last, as a sample that never passes should.
    attacks = np.asarray(scores, dtype=np.float64)[is_attack]
    types = np.zeros(len(attacks)) if attack_types is None else np.asarray(attack_types)[is_attack]
    order = np.lexsort((attacks, types))
    starts = np.unique(types[order], return_index=True)[1]
    limits = [_first_too_many(of_type, target) for of_type in np.split(attacks[order], starts[1:])]
    return min(limit if not math.isnan(limit) else math.inf for limit in limits)


def threshold_for_bpcer(labels: ArrayLike, scores: ArrayLike, target: float) -> float:
    """The lowest threshold that stops at most `target` of the bona fide samples.

    Infinite where the unscored alone are more than that; minus infinity where any would do.
    """
    bona_fide = np.asarray(scores, dtype=np.float64)[~np.asarray(labels, dtype=bool)]
    if allowed_errors(target, len(bona_fide)) >= len(bona_fide):
        return -math.inf
    must_pass = _first_too_many(np.sort(bona_fide)[::-1], target)
    return math.inf if math.isnan(must_pass) else math.nextafter(must_pass, math.inf)


def allowed_errors(target: float, count: int) -> int:
    # 0.29 * 100 is 28.999...
    return math.floor(target * count + 1e-9)


def _first_too_many(worst_first: Floats, target: float) -> float:
    allowed = allowed_errors(target, len(worst_first))
    return float(worst_first[allowed]) if allowed < len(worst_first) else math.nan
