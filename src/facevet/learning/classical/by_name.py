"""A classifier by its name: one of `CLASSIFIERS`, or the dotted name of any in scikit-learn."""

import pkgutil
import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC, NuSVC

from facevet.learning.classical.blocks import Floats
from facevet.learning.classical.estimators import CLASSIFIERS, svm_nodes
from facevet.learning.classical.scoring import (
    Kind,
    attack_probability,
    export_with_skl2onnx,
    from_margin,
    linear_nodes,
)
from facevet.learning.graph import Graph, Value
from facevet.pipeline.runtime import open_session

# Recipes are passed around, so none may have any other package imported.
_DOTTED = re.compile(r"sklearn\.([a-z][a-z_]*)\.[A-Z]\w*")
_UNSCALED = ("ensemble", "naive_bayes", "tree")


def kind_of(name: str) -> Kind:
    if name in CLASSIFIERS:
        return CLASSIFIERS[name]
    dotted = _DOTTED.fullmatch(name)
    try:
        found = dotted and pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        found = None
    if not (dotted and isinstance(found, type) and issubclass(found, ClassifierMixin)):
        raise ValueError(
            f"{name[:80]!r} is unknown. Use one of {', '.join(CLASSIFIERS)}, or a scikit-learn "
            "classifier's dotted name, such as sklearn.ensemble.ExtraTreesClassifier"
        )
    try:
        found()
    except TypeError as error:
        raise ValueError(f"{name} wraps other classifiers. Name one that stands alone") from error
    if found is LinearDiscriminantAnalysis:
        return CLASSIFIERS["lda"]  # skl2onnx's graph of it gives other scores.
    return Kind(found, _output, _nodes, needs_scaling=dotted[1] not in _UNSCALED)


def _output(estimator: Any, features: Floats) -> Floats:
    if hasattr(estimator, "predict_proba"):
        return attack_probability(estimator, features)
    return from_margin(estimator.decision_function(features))


def _nodes(estimator: Any, features: Value) -> Value:
    if hasattr(estimator, "predict_proba"):
        return export_with_skl2onnx(estimator, features)
    margin = svm_nodes if isinstance(estimator, SVC | NuSVC) else linear_nodes
    return from_margin(margin(estimator, features))


def check_export(name: str, parameters: Mapping[str, Any]) -> None:
    """Fit and export it on a few random rows, so that a failure need not wait for the real fit."""
    kind, labels = kind_of(name), np.arange(60) % 2
    rows = np.random.default_rng(0).random((60, 4), np.float32) + np.float32(0.3 * labels[:, None])
    estimator, wide = kind.estimator(**parameters), rows.astype(np.float64)
    for_trial = {"random_state": 0, "n_neighbors": 5}
    estimator.set_params(**{key: for_trial[key] for key in for_trial.keys() & vars(estimator)})
    with warnings.catch_warnings(action="ignore"):
        try:
            expected = kind.output(estimator.fit(wide, labels), wide)
        except (ValueError, TypeError, IndexError):
            # The parameters may suit only the real data. If they are wrong, its fit says so.
            if parameters:
                return check_export(name, {})
            raise ValueError(f"{name} can't be fitted as it is. Choose another") from None
        try:
            graph = Graph()
            score = kind.nodes(estimator, graph.input("rows", np.float32, [4]).astype(np.float64))
            content = graph.finish(score.astype(np.float32), {}).SerializeToString()
            (exported,) = open_session(content, name, 1).run(["score"], {"rows": rows})
            if not np.allclose(exported, expected, atol=1e-3):
                raise ValueError("its graph gives other scores")
        except Exception as error:  # skl2onnx and ONNX Runtime share no narrower base.
            cause = str(error).partition("\n")[0].partition(". ")[0][:160].rstrip(".")
            raise ValueError(
                f"{name} can't be exported to ONNX ({cause}). Choose another learner.classifier"
                + (", or other parameters" if parameters else "")
            ) from error
