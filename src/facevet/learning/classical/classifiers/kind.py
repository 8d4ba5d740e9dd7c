"""What facevet needs to know about a classifier. The defaults suit most of scikit-learn's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from facevet.learning.classical.blocks import Floats
from facevet.learning.graph import OPSETS, Value


@dataclass(frozen=True)
class Scoring:
    """A fitted estimator's score from 0 to 1, in NumPy and as graph nodes."""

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
    estimator: Callable[..., Any]
    """Makes an unfitted estimator from keyword parameters."""
    scoring: Scoring = Scoring(attack_probability, _export_with_skl2onnx)
    needs_scaling: bool = False
    search_space: Mapping[str, Any] = field(default_factory=dict)
    """A list of choices or a SciPy distribution for each parameter that the search draws."""
    refined: tuple[str, ...] = ()
    """The parameters that the search's second phase varies round the best draw."""
