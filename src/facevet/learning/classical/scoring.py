"""How an estimator's output becomes a score from 0 to 1, in NumPy and as graph nodes.

The maps rise, and keep far-off margins and log-odds apart in float32.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facevet.learning.classical.blocks import Floats
from facevet.learning.graph import OPSETS, Value

_KNEE = math.log(999)


def attack_probability(estimator: Any, features: Floats) -> Floats:
    return estimator.predict_proba(features)[:, 1]


def export_with_skl2onnx(estimator: Any, features: Value) -> Value:
    from skl2onnx import convert_sklearn
    from skl2onnx.common.data_types import FloatTensorType

    model = convert_sklearn(
        estimator,
        initial_types=[("features", FloatTensorType([None, estimator.n_features_in_]))],
        target_opset=OPSETS,
        options={"zipmap": False},
    )
    both = features.graph.inline(model, features.astype(np.float32), "probabilities")
    return both.take([1], axis=1).astype(np.float64)


def from_margin(margin: Any) -> Any:
    return margin / (np.abs(margin) + 1.0) * 0.5 + 0.5


def from_log_odds(z: Any) -> Any:
    """The score is the probability between 0.001 and 0.999, and nears 0 and 1 slowly beyond.

    Naive Bayes and QDA reach log-odds in the thousands, whose plain probabilities would all tie.
    """
    excess = np.maximum(np.abs(z) - _KNEE, 0.0)
    tail = np.log(np.log(excess + 1.0) + 1.0)
    return sigmoid(np.maximum(np.minimum(z, _KNEE), -_KNEE) + np.sign(z) * tail)


def from_probability(probability: Any) -> Any:
    """A float32 sum over many trees can pass 1 by a hair."""
    return np.maximum(np.minimum(probability, 1.0), 0.0)


def sigmoid(z: Any) -> Any:
    return np.tanh(z * 0.5) * 0.5 + 0.5


def decision_function(estimator: Any, features: Floats) -> Floats:
    return estimator.decision_function(features)


def linear_nodes(estimator: Any, features: Value) -> Value:
    return features @ estimator.coef_.T + estimator.intercept_


@dataclass(frozen=True)
class Kind:
    """What facevet needs to know about a classifier. The defaults suit most of scikit-learn's."""

    estimator: Callable[..., Any]
    """Makes an unfitted estimator from keyword parameters."""
    output: Callable[[Any, Floats], Floats] = attack_probability
    nodes: Callable[[Any, Value], Value] = export_with_skl2onnx
    """The same output, as graph nodes."""
    score: Callable[[Any], Any] = from_probability
    """Maps that output to a score, in both forms."""
    needs_scaling: bool = False
    search_space: Mapping[str, Any] = field(default_factory=dict)
    """A list of choices or a SciPy distribution for each parameter that the search draws."""
    refined: tuple[str, ...] = ()
    """The parameters that the search's second phase varies round the best draw."""
