"""The classifiers that have a short name, with their own defaults, exports and searches."""

import json
import logging
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import logit
from scipy.stats import loguniform, randint
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from facevet.core.errors import RecipeError
from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.scoring import (
    Kind,
    decision_function,
    from_log_odds,
    from_margin,
    linear_nodes,
    sigmoid,
)
from facevet.learning.graph import Value

log = logging.getLogger(__name__)

MAX_SVM_ITERATIONS = 5_000_000
"""Without a cap, a linear or polynomial kernel with a large C can run for hours."""
LEAST_SHRINKAGE = 0.01
MAX_QDA_FEATURES = 4096
_TINY = 1e-30
"""Added to both classes' distances, so that a face known under both labels scores 0.5."""
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "relu": lambda values: np.maximum(values, 0.0),
    "tanh": np.tanh,
    "logistic": sigmoid,
    "identity": lambda values: values,
}


def svm_nodes(svm: SVC, features: Value) -> Value:
    if svm.kernel == "linear":
        return linear_nodes(svm, features)
    vectors, gamma = svm.support_vectors_, float(svm._gamma)
    products = features @ vectors.T.astype(np.float32)
    if svm.kernel == "rbf":
        closeness = products * 2.0 - features.squared_length() - np.square(vectors).sum(axis=1)
        kernel = (closeness * gamma).apply("Exp")
    elif svm.kernel == "poly":
        kernel = (products * gamma + float(svm.coef0)).apply("Pow", float(svm.degree))
    else:
        kernel = (products * gamma + float(svm.coef0)).apply("Tanh")
    return kernel @ svm.dual_coef_.T + svm.intercept_


def _svm(**parameters: Any) -> Kind:
    space = {
        "kernel": ["rbf", "linear", "poly"],
        "C": loguniform(1e-3, 1e3),
        "gamma": loguniform(1e-5, 1),
    }
    return Kind(
        partial(SVC, max_iter=MAX_SVM_ITERATIONS, **parameters),
        decision_function,
        svm_nodes,
        from_margin,
        needs_scaling=True,
        search_space={name: choices for name, choices in space.items() if name not in parameters},
        refined=("C", "gamma"),
    )


def _xgboost(**parameters: Any) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(**{"n_estimators": 5000, "learning_rate": 0.1} | parameters)


def _xgboost_log_odds(boosted: Any, features: Floats) -> Floats:
    return boosted.predict(features, output_margin=True)


def _xgboost_nodes(boosted: Any, features: Value) -> Value:
    """onnxmltools gives no log-odds, and a wrong score where no tree has a split."""
    booster = json.loads(boosted.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    if "trees" not in booster.get("model", {}) or "weight_drop" in booster:
        raise RecipeError("learner.parameters.xgboost.booster: only gbtree can be exported.")
    trees = booster["model"]["trees"]
    left, right, feature, value = (
        np.concatenate([tree[key] for tree in trees])
        for key in ("left_children", "right_children", "split_indices", "split_conditions")
    )
    sizes, is_leaf = [len(tree["left_children"]) for tree in trees], left < 0
    tree_ids = np.repeat(np.arange(len(trees)), sizes)
    node_ids = np.concatenate([np.arange(size) for size in sizes])
    attributes = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": np.where(is_leaf, 0, feature),
        "nodes_values": value,
        "nodes_truenodeids": left.clip(0),
        "nodes_falsenodeids": right.clip(0),
        "target_treeids": tree_ids[is_leaf],
        "target_nodeids": node_ids[is_leaf],
        "target_ids": np.zeros(is_leaf.sum(), int),
        "target_weights": value[is_leaf],
        "base_values": logit(boosted.intercept_),
    }
    lists = {name: values.tolist() for name, values in attributes.items()}
    rounded = features.astype(np.float32)
    return rounded.apply("TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=1, **lists).astype(
        np.float64
    )


class RegularisedQda(QuadraticDiscriminantAnalysis):
    """QDA that shrinks the covariances, where a class's own is singular, and not otherwise."""

    def fit(self, features: Floats, labels: Indices) -> Self:
        if features.shape[1] > MAX_QDA_FEATURES:
            raise ValueError(
                f"it takes at most {MAX_QDA_FEATURES} features, so set learner.pca.components"
            )
        classes = [features[labels == label] for label in (0, 1)]
        if any(np.ptp(rows, axis=0).max() == 0 for rows in classes):
            raise ValueError("it needs faces that differ within each class")
        if not self.shrinkage and any(map(_is_singular, classes)):
            shrinkage = max(LEAST_SHRINKAGE, *(oas(rows)[1] for rows in classes))
            self.set_params(solver="eigen", shrinkage=shrinkage)
            log.info(
                "QDA is singular with %d features and %d rows in the smaller class, so its "
                "covariances are shrunk by %.2f. To avoid that, lower learner.pca.components.",
                *(features.shape[1], min(map(len, classes)), shrinkage),
            )
        return super().fit(features, labels)


def _is_singular(rows: Floats) -> bool:
    spreads = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    return len(rows) <= rows.shape[1] or spreads[-1] < 1e-5 * spreads[0]


def _qda_nodes(qda: RegularisedQda, features: Value) -> Value:
    axes = zip(qda.means_, qda.rotations_, qda.scalings_, strict=True)
    standardised = [(features - mean) @ (turn / np.sqrt(spread)) for mean, turn, spread in axes]
    return _gaussian_log_odds(standardised, qda.scalings_, qda.priors_)


def _bayes_log_odds(bayes: GaussianNB, features: Floats) -> Floats:
    bona_fide, attack = bayes.predict_joint_log_proba(features).T
    return attack - bona_fide


def _bayes_nodes(bayes: GaussianNB, features: Value) -> Value:
    standardised = [(features - bayes.theta_[c]) / np.sqrt(bayes.var_[c]) for c in (0, 1)]
    return _gaussian_log_odds(standardised, bayes.var_, bayes.class_prior_)


def _gaussian_log_odds(standardised: list[Value], variances: Any, priors: Floats) -> Value:
    bona_fide, attack = (
        values.squared_length() * -0.5 + (np.log(prior) - np.log(spread).sum() / 2)
        for values, spread, prior in zip(standardised, variances, priors, strict=True)
    )
    return attack - bona_fide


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


def _neighbour_nodes(neighbour: NearestNeighbour, features: Value) -> Value:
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


def _mlp_log_odds(mlp: MLPClassifier, values: Any) -> Any:
    """Of an array or of a graph's `Value`. scikit-learn gives none, so the layers run here."""
    for weights, biases in zip(mlp.coefs_[:-1], mlp.intercepts_[:-1], strict=True):
        values = _ACTIVATIONS[mlp.activation](values @ weights + biases)
    return values @ mlp.coefs_[-1][:, 0] + mlp.intercepts_[-1]


_LINEAR = decision_function, linear_nodes, from_log_odds
CLASSIFIERS: dict[str, Kind] = {
    "svm": _svm(),
    "svm-linear": _svm(kernel="linear"),
    "svm-poly1": _svm(kernel="poly", degree=1),
    "svm-poly4": _svm(kernel="poly", degree=4),
    "svm-sigmoid": _svm(kernel="sigmoid"),
    "forest": Kind(
        RandomForestClassifier,
        search_space={
            "n_estimators": randint(50, 701),
            "max_depth": [None, 5, 10, 15, 20, 30],
            "max_features": ["sqrt", "log2", 0.3, 0.5, 0.7],
            "criterion": ["gini", "entropy"],
        },
    ),
    "xgboost": Kind(_xgboost, _xgboost_log_odds, _xgboost_nodes, from_log_odds),
    "naive-bayes": Kind(GaussianNB, _bayes_log_odds, _bayes_nodes, from_log_odds),
    "mlp": Kind(
        partial(
            MLPClassifier, hidden_layer_sizes=(20, 10), solver="lbfgs", alpha=1e-5, max_iter=10_000
        ),
        _mlp_log_odds,
        _mlp_log_odds,
        from_log_odds,
        needs_scaling=True,
    ),
    "logistic": Kind(partial(LogisticRegression, max_iter=10_000), *_LINEAR, needs_scaling=True),
    "nearest-neighbour": Kind(NearestNeighbour, nodes=_neighbour_nodes, needs_scaling=True),
    "lda": Kind(LinearDiscriminantAnalysis, *_LINEAR),
    # scikit-learn's own tolerance is absolute, so it calls any small-valued features singular.
    "qda": Kind(
        partial(RegularisedQda, solver="eigen", tol=0.0),
        decision_function,
        _qda_nodes,
        from_log_odds,
    ),
}
