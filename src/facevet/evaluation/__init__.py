"""From a model and samples to a score file, and from a score file to figures."""

from facevet.evaluation.figures import Evaluation, figures_of
from facevet.evaluation.running import (
    evaluate,
    evaluate_scores,
    read_evaluation,
    write_evaluation,
)

__all__ = [
    "Evaluation",
    "evaluate",
    "evaluate_scores",
    "figures_of",
    "read_evaluation",
    "write_evaluation",
]
