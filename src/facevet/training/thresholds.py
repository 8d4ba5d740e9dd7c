"""Setting a model's two thresholds on validation scores."""

import numpy as np
from numpy.typing import ArrayLike

from facevet.metrics import eer, threshold_for_apcer, threshold_for_bpcer
from facevet.recipes.schema import Thresholds

FIXED = 0.5


def choose_thresholds(
    labels: ArrayLike, scores: ArrayLike, settings: Thresholds
) -> tuple[float, float]:
    """`accept_below` and `reject_from`, from scored samples of both classes. 1 is an attack."""
    if settings.rule == "fixed":
        return FIXED, FIXED
    if settings.rule == "eer":
        point = _in_range(eer(labels, scores).threshold)
        return point, point
    highest_safe = _in_range(threshold_for_apcer(labels, scores, settings.apcer))
    lowest_fair = _in_range(threshold_for_bpcer(labels, scores, settings.bpcer))
    # New cameras are harder than the validation data, so both classes get a share of any gap.
    third = max(highest_safe - lowest_fair, 0) / 3
    low, high = highest_safe - 2 * third, lowest_fair + 2 * third
    return _in_range(low - settings.margin), _in_range(high + settings.margin)


def _in_range(threshold: float) -> float:
    return float(np.clip(threshold, 0, 1))
