"""The multi-layer perceptron. scikit-learn gives no log-odds for it, so its layers are run here."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

from facevet.learning.classical.classifiers.kind import Kind
from facevet.learning.classical.classifiers.margins import from_log_odds, sigmoid
from facevet.learning.graph import Value

_ACTIVATIONS = {
    "relu": (lambda x: np.maximum(x, 0), lambda x: x.apply("Max", 0.0)),
    "tanh": (np.tanh, lambda x: x.apply("Tanh")),
    "logistic": (expit, sigmoid),
    "identity": (lambda x: x, lambda x: x),
}


def _forward(mlp: MLPClassifier, values: Any) -> Any:
    """The log-odds, of an array or of a graph's `Value`."""
    on_arrays, on_nodes = _ACTIVATIONS[mlp.activation]
    activate = on_nodes if isinstance(values, Value) else on_arrays
    for weights, biases in zip(mlp.coefs_[:-1], mlp.intercepts_[:-1], strict=True):
        values = activate(values @ weights + biases)
    return values @ mlp.coefs_[-1][:, 0] + mlp.intercepts_[-1]


MLP = Kind(
    partial(
        MLPClassifier, hidden_layer_sizes=(20, 10), solver="lbfgs", alpha=1e-5, max_iter=10_000
    ),
    from_log_odds(_forward, _forward),
    needs_scaling=True,
)
