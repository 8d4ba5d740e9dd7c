"""From labels and scores to figures, with NumPy alone."""

from facevet.metrics.curves import (
    Curve,
    auc,
    eer,
    error_rates,
    threshold_for_apcer,
    threshold_for_bpcer,
)

__all__ = ["Curve", "auc", "eer", "error_rates", "threshold_for_apcer", "threshold_for_bpcer"]
