"""The threshold that meets a target at the lowest price."""

import numpy as np

from facevet.calibration.target import Target
from facevet.core.errors import DataError
from facevet.evaluation.record import Band
from facevet.metrics import error_rates, threshold_for_apcer, threshold_for_bpcer
from facevet.metrics.outcomes import Outcomes


def choose_band(target: Target, outcomes: Outcomes, recordings: np.ndarray, before: Band) -> Band:
    """`accept_below` decides what passes. A model with two thresholds accuses no more for it."""
    threshold = (_for_apcer if target.rate == "apcer" else _for_bpcer)(target, outcomes, recordings)
    if before.accept_below == before.reject_from:
        return Band.at(threshold)
    return Band(accept_below=threshold, reject_from=max(threshold, before.reject_from))


def _for_apcer(target: Target, outcomes: Outcomes, recordings: np.ndarray) -> float:
    # An attack that was too poor to score can be tried again, so it earns the others no room.
    has_score = ~np.isnan(outcomes.scores)
    scored = outcomes.take(has_score)
    types = scored.attack_types.codes
    limit = min(
        threshold_for_apcer(scored.is_attack, scored.scores, target.value, types, weights)
        for weights in _weightings(scored, recordings[has_score])
    )
    bona_fide, attacks = _classes(scored)
    # Of the thresholds with this BPCER, a lower one passes fewer attacks for nothing.
    if not np.any(bona_fide < limit):
        return 0.0
    last_passed = bona_fide[bona_fide < limit].max()
    return min(limit, float(last_passed + attacks[attacks > last_passed].min(initial=1)) / 2)


def _for_bpcer(target: Target, outcomes: Outcomes, recordings: np.ndarray) -> float:
    limit = max(
        threshold_for_bpcer(outcomes.is_attack, outcomes.scores, target.value, weights)
        for weights in _weightings(outcomes, recordings)
    )
    if limit > 1:
        floor = error_rates(outcomes.is_attack, outcomes.scores, threshold=1).bpcer
        raise DataError(
            f"No threshold gives {target}: {floor:.1%} of the bona fide samples are unscored or "
            "score 1, and never pass. `facevet evaluate` names them. Improve those recordings, "
            "run `facevet adapt`, or raise the target."
        )
    bona_fide, attacks = _classes(outcomes)
    first_stopped = attacks[attacks >= limit].min(initial=1)
    return max(
        limit, float(bona_fide[bona_fide < first_stopped].max(initial=0) + first_stopped) / 2
    )


def _weightings(outcomes: Outcomes, recordings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By sample, as reports count, and by recording, so that a long one can't outvote the rest."""
    keys = np.column_stack([recordings, outcomes.is_attack, outcomes.attack_types.codes])
    _, members, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    return np.ones(len(outcomes)), 1 / sizes[members.ravel()]


def _classes(outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    return outcomes.scores[~outcomes.is_attack], outcomes.scores[outcomes.is_attack]
