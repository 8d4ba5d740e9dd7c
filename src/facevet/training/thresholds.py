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
    low = high = eer(labels, scores).threshold
    if settings.rule == "band":
        low = min(low, threshold_for_apcer(labels, scores, settings.apcer))
        high = max(high, threshold_for_bpcer(labels, scores, settings.bpcer))
        if settings.stopped:
            low = min(low, threshold_for_bpcer(labels, scores, settings.stopped))
    return float(np.clip(low, 0, 1)), float(np.clip(high, 0, 1))
