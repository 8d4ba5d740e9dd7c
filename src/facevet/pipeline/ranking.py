"""The order in which files are put before a reader: the most suspect first."""

import numpy as np

from facevet.pipeline.results import Result

GRAVEST_FIRST = ("attack", "undetermined", "error", "bona_fide")


def outcome_of(result: Result) -> str:
    return "error" if result.error else result.verdict


def suspicion_of(result: Result) -> float | None:
    """The highest score, with each task's thresholds moved to a third and two thirds."""
    levels = [
        np.interp(one.score, [0, one.accept_below, one.reject_from, 1], [0, 1 / 3, 2 / 3, 1])
        if one.score is not None
        else {"attack": 1.0}.get(one.verdict)
        for one in result.tasks.values()
    ]
    return max((round(float(level), 3) for level in levels if level is not None), default=None)


def rank(outcome: str, suspicion: float | None) -> tuple[int, float]:
    return GRAVEST_FIRST.index(outcome), -(suspicion or 0)
