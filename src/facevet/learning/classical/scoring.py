"""How an estimator's output becomes a score from 0 to 1, in NumPy and as graph nodes.

The maps rise, and keep far-off margins and log-odds apart in float32.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit

from facevet.learning.classical.blocks import Floats
from facevet.learning.graph import OPSETS, Value

_KNEE = math.log(999)


@dataclass(frozen=True)
class Scoring:
    scores: Callable[[Any, Floats], Floats]
    export: Callable[[Any, Value], Value]


def attack_probability(estimator: Any, features: Floats) -> Floats:
    return estimator.predict_proba(features)[:, 1]


def _export_with_skl2onnx(estimator: Any, features: Value) -> Value:
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    model = convert_sklearn(
        estimator,
        initial_types=[("features", FloatTensorType([None, estimator.n_features_in_]))],
        target_opset=OPSETS,
        options={"zipmap": False},
    )
    both = features.graph.inline(model, features.as_float32(), "probabilities")
    # A float32 sum over many trees can pass 1 by a hair.
    return both.columns([1]).as_float64().apply("Min", 1.0).apply("Max", 0.0)


@dataclass(frozen=True)
class Kind:
    """What facevet needs to know about a classifier. The defaults suit most of scikit-learn's."""

    estimator: Callable[..., Any]
    """Makes an unfitted estimator from keyword parameters."""
    scoring: Scoring = Scoring(attack_probability, _export_with_skl2onnx)
    needs_scaling: bool = False
    search_space: Mapping[str, Any] = field(default_factory=dict)
    """A list of choices or a SciPy distribution for each parameter that the search draws."""
    refined: tuple[str, ...] = ()
    """The parameters that the search's second phase varies round the best draw."""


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
