"""What is measured after each epoch, and which epoch is kept."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from facevet.core.schema import Strict
from facevet.metrics import auc, eer, error_rates


class Epoch(Strict):
    """Figures over single frames. Those that the validation data can't give are None."""

    number: int
    training_loss: float
    training_accuracy: float
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    eer: float | None = None
    eer_threshold: float | None = None
    auc: float | None = None
    apcer: float | None = None
    bpcer: float | None = None
    hter: float | None = None

    @property
    def name(self) -> str:
        loss = self.training_loss if self.validation_loss is None else self.validation_loss
        figures = {"loss": loss, "eer": self.eer, "auc": self.auc}
        parts = [f"{key}={value:.4f}" for key, value in figures.items() if value is not None]
        return "-".join([f"epoch={self.number:02d}", *parts])


def validation_figures(labels: NDArray[np.int64], logits: np.ndarray) -> dict[str, float]:
    scores = expit(logits)
    equal, rates = eer(labels, scores), error_rates(labels, scores)
    figures = {
        "validation_loss": np.mean(np.logaddexp(0, logits) - labels * logits),
        "validation_accuracy": np.mean((logits >= 0) == labels),
        "eer": equal.rate,
        "eer_threshold": equal.threshold,
        "auc": auc(labels, scores),
        "apcer": rates.apcer,
        "bpcer": rates.bpcer,
        "hter": rates.hter,
    }
    return {name: float(value) for name, value in figures.items() if not math.isnan(value)}


def best_first(epochs: Sequence[Epoch], keep: str) -> list[Epoch]:
    """By EER, and among equals by loss. Without an EER the latest is the best."""
    if keep == "last" or epochs[-1].eer is None:
        return list(reversed(epochs))
    return sorted(epochs, key=lambda epoch: (epoch.eer, epoch.validation_loss))
