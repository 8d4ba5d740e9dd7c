"""A logistic head for the user's frames that stays close to the old one."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from facevet.adapting.frames import Kind
from facevet.adapting.heads import Head
from facevet.metrics.curves import Floats

_MARGIN = 2.0
"""In logits, beyond the threshold: later frames drift from those that were shown."""
_WEIGHTS = {Kind.SEEN: 1.0, Kind.REFILMED: 0.5, Kind.MADE_UP: 0.5}
_MEMORY_WEIGHT = 16.0
"""Of all remembered rows together, where all the user's rows weigh 1."""
_PULL, _PULL_WITHOUT_MEMORY = 0.05, 0.3
"""Towards the old weights, in units of the embedding's spread."""


def fit_head(
    old: Head,
    boundary: float,
    embeddings: Floats,
    is_attack: NDArray[np.bool_],
    kinds: NDArray[np.int64],
    remembered: Floats,
) -> Head:
    """Move the user's rows to their side of the `boundary` logit, and keep the old head's odds
    on the `remembered` ones, of which there may be none."""
    if is_attack.all() or not is_attack.any():
        return old
    rows = np.vstack([embeddings, remembered])
    starts = old.logits(rows) - boundary
    targets = np.concatenate([is_attack, expit(starts[len(embeddings) :])])
    starts[: len(embeddings)] -= np.where(is_attack, _MARGIN, -_MARGIN)
    weights = np.full(len(rows), _MEMORY_WEIGHT / max(len(remembered), 1))
    weights[: len(embeddings)] = _balanced(is_attack, kinds)
    centre, scale = _units(embeddings, remembered)
    pull = _PULL if len(remembered) else _PULL_WITHOUT_MEMORY
    design = np.column_stack([(rows - centre) / scale, np.ones(len(rows))])

    def loss(change: Floats) -> tuple[float, Floats]:
        logits = starts + design @ change
        value = weights @ (np.logaddexp(0, logits) - targets * logits) + pull * change @ change / 2
        return value, (weights * (expit(logits) - targets)) @ design + pull * change

    change = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x
    added = change[:-1] / scale
    return Head(old.weight + added, old.bias + change[-1] - centre @ added)


def _units(embeddings: Floats, remembered: Floats) -> tuple[Floats, Floats]:
    """The centre and spread of faces in general, in which a change to the head is measured."""
    if len(remembered):
        centre, variance = remembered.mean(axis=0), remembered.var(axis=0)
    else:
        # One camera's own centre and spread would let its change spill over to every stranger.
        centre, variance = np.zeros(embeddings.shape[1]), np.mean(embeddings**2, axis=0)
    # A dimension that hardly varies here may vary elsewhere, and must not get a huge weight.
    return centre, np.sqrt(np.maximum(variance, variance.mean() / 4 + 1e-12))


def _balanced(is_attack: NDArray[np.bool_], kinds: NDArray[np.int64]) -> Floats:
    """Each kind of row of each class has its weight, however many rows it has."""
    _, cells, sizes = np.unique(2 * kinds + is_attack, return_inverse=True, return_counts=True)
    weights = np.array([_WEIGHTS[kind] for kind in kinds]) / sizes[cells]
    return weights / weights.sum()
