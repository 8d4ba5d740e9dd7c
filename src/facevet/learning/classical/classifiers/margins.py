"""Rising maps from a margin or log-odds to 0..1 that keep far-off values apart in float32."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from facevet.learning.classical.blocks import Floats
from facevet.learning.classical.classifiers.kind import Scoring
from facevet.learning.graph import Value

_KNEE = math.log(999)


def from_margin(margin: Callable[[Any, Floats], Floats], nodes: Callable[..., Value]) -> Scoring:
    """The score is 1/2 + m / (2 + 2|m|)."""

    def scores(estimator: Any, features: Floats) -> Floats:
        m = margin(estimator, features)
        return m / (np.abs(m) + 1) * 0.5 + 0.5

    def export(estimator: Any, features: Value) -> Value:
        m = nodes(estimator, features)
        return m / (m.apply("Abs") + 1.0) * 0.5 + 0.5

    return Scoring(scores, export)


def from_log_odds(
    log_odds: Callable[[Any, Floats], Floats], nodes: Callable[..., Value]
) -> Scoring:
    """The score is the probability between 0.001 and 0.999, and nears 0 and 1 slowly beyond.

    Naive Bayes and QDA reach log-odds in the thousands, whose plain probabilities would all tie.
    """

    def scores(estimator: Any, features: Floats) -> Floats:
        z = log_odds(estimator, features)
        excess = np.maximum(np.abs(z) - _KNEE, 0)
        return expit(np.clip(z, -_KNEE, _KNEE) + np.sign(z) * np.log1p(np.log1p(excess)))

    def export(estimator: Any, features: Value) -> Value:
        z = nodes(estimator, features)
        excess = (z.apply("Abs") - _KNEE).apply("Max", 0.0)
        tail = ((excess + 1.0).apply("Log") + 1.0).apply("Log")
        return sigmoid(z.apply("Min", _KNEE).apply("Max", -_KNEE) + z.apply("Sign") * tail)

    return Scoring(scores, export)


def sigmoid(z: Value) -> Value:
    return (z * 0.5).apply("Tanh") * 0.5 + 0.5


def decision_function(estimator: Any, features: Floats) -> Floats:
    return estimator.decision_function(features)


def linear_nodes(estimator: Any, features: Value) -> Value:
    return features @ estimator.coef_.T + estimator.intercept_
