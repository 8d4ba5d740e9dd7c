"""Support vector machines."""

from functools import partial
from typing import Any

import numpy as np
from scipy.stats import loguniform
from sklearn.svm import SVC

from facevet.learning.classical.classifiers.kind import Kind
from facevet.learning.classical.classifiers.margins import (
    decision_function,
    from_margin,
    linear_nodes,
)
from facevet.learning.graph import Value

MAX_ITERATIONS = 5_000_000
"""Without a cap, a linear or polynomial kernel with a large C can run for hours."""


def _margin_nodes(svm: SVC, features: Value) -> Value:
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


def svm_with(**parameters: Any) -> Kind:
    return Kind(
        partial(SVC, max_iter=MAX_ITERATIONS, **parameters),
        from_margin(decision_function, _margin_nodes),
        needs_scaling=True,
        search_space={
            name: choices
            for name, choices in {
                "kernel": ["rbf", "linear", "poly"],
                "C": loguniform(1e-3, 1e3),
                "gamma": loguniform(1e-5, 1),
            }.items()
            if name not in parameters
        },
        refined=("C", "gamma"),
    )
