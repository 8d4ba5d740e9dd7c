"""Holding back each part of the user's frames in turn."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Sample
from facevet.protocols.groups import connect

FOLDS = 4
_STRETCHES = 2 * FOLDS


@dataclass(frozen=True)
class Parts:
    """`groups` and `folds` have an entry for each frame. No group lies in two folds."""

    groups: NDArray[np.int64]
    folds: NDArray[np.int64]
    stretched: tuple[str, ...]
    """The classes that have only one recording, of which stretches are held back."""


def part(frames: Sequence[Sample]) -> Parts:
    """By person if each class has several, else by recording, else by stretch.

    `frames` has each frame's sample, in recording order.
    """
    labels = np.array([sample.label for sample in frames])
    classes = {str(label): labels == label for label in dict.fromkeys(labels)}
    groups = np.array(connect([_recording(one), *one.subjects] for one in frames))
    if any(len(set(groups[rows])) < 2 for rows in classes.values()):
        groups = np.array(connect([_recording(one)] for one in frames))
    stretched = tuple(label for label, rows in classes.items() if len(set(groups[rows])) < 2)
    folds = _dealt(groups, list(classes.values()))
    for label in stretched:
        rows = classes[label]
        stretches = np.arange(rows.sum()) * _STRETCHES // rows.sum()
        groups[rows] = groups.max() + 1 + stretches
        folds[rows] = stretches * FOLDS // _STRETCHES
    return Parts(groups, folds, stretched)


def _recording(sample: Sample) -> Hashable:
    """Pictures that name none may well be the frames of one."""
    if sample.recording:
        return "recording", sample.recording
    return sample.source, sample.label, sample.subjects


def _dealt(groups: NDArray[np.int64], classes: Sequence[NDArray[np.bool_]]) -> NDArray[np.int64]:
    """Each group goes to the fold that has least of its classes, so no fold takes a whole class."""
    shares = np.array([np.bincount(groups, rows) / rows.sum() for rows in classes]).T
    held = np.zeros((FOLDS, len(classes)))
    folds = np.zeros(len(shares), np.int64)
    for group in np.lexsort((-shares.sum(axis=1), -np.count_nonzero(shares, axis=1))):
        folds[group] = np.argmin(held @ (shares[group] > 0))
        held[folds[group]] += shares[group]
    return folds[groups]
