"""Nearest neighbour, with a score from the distance to each class."""

from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import gen_batches

from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.classifiers.kind import Kind, Scoring, attack_probability
from facevet.learning.graph import Value

_TINY = 1e-30
"""Added to both distances, so that a face known under both labels scores 0.5."""


class NearestNeighbour(ClassifierMixin, BaseEstimator):
    """Scores d_b / (d_b + d_a), from the nearest bona fide and the nearest attack sample."""

    def fit(self, features: Floats, labels: Indices) -> Self:
        self.classes_ = np.array([0, 1])
        self.samples_ = [features[labels == label] for label in self.classes_]
        return self

    def predict_proba(self, features: Floats) -> Floats:
        distances = np.empty((len(features), 2))
        for rows in gen_batches(len(features), 256):
            for label, samples in enumerate(self.samples_):
                distances[rows, label] = cdist(features[rows], samples).min(axis=1) + _TINY
        return distances[:, ::-1] / distances.sum(axis=1, keepdims=True)

    def predict(self, features: Floats) -> Indices:
        return (self.predict_proba(features)[:, 1] >= 0.5).astype(np.int64)


def _score_nodes(neighbour: NearestNeighbour, features: Value) -> Value:
    rows = features.apply("Unsqueeze", [1])
    to_bona_fide, to_attack = (
        (rows - samples.astype(np.float32))
        .squared_length(keepdims=False)
        .apply("ReduceMin", [1])
        .apply("Sqrt")
        + _TINY
        for samples in neighbour.samples_
    )
    return to_bona_fide / (to_bona_fide + to_attack)


NEAREST_NEIGHBOUR = Kind(
    NearestNeighbour, Scoring(attack_probability, _score_nodes), needs_scaling=True
)
