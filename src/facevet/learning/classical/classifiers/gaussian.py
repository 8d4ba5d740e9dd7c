"""Classifiers that model each class as a Gaussian."""

import logging
from functools import partial
from typing import Self

import numpy as np
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.classifiers.kind import Kind
from facevet.learning.classical.classifiers.margins import (
    decision_function,
    from_log_odds,
    linear_nodes,
)
from facevet.learning.graph import Value

log = logging.getLogger(__name__)

LEAST_SHRINKAGE = 0.01
MAX_QDA_FEATURES = 4096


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
    bona_fide, attack = (
        ((features - mean) @ (rotation / np.sqrt(variances))).squared_length() * -0.5
        + (np.log(prior) - np.log(variances).sum() / 2)
        for mean, rotation, variances, prior in zip(
            qda.means_, qda.rotations_, qda.scalings_, qda.priors_, strict=True
        )
    )
    return attack - bona_fide


def _bayes_log_odds(bayes: GaussianNB, features: Floats) -> Floats:
    bona_fide, attack = bayes.predict_joint_log_proba(features).T
    return attack - bona_fide


def _bayes_nodes(bayes: GaussianNB, features: Value) -> Value:
    bona_fide, attack = (
        ((features - mean) / np.sqrt(variances)).squared_length() * -0.5
        + (np.log(prior) - np.log(variances).sum() / 2)
        for mean, variances, prior in zip(bayes.theta_, bayes.var_, bayes.class_prior_, strict=True)
    )
    return attack - bona_fide


LDA = Kind(LinearDiscriminantAnalysis, from_log_odds(decision_function, linear_nodes))
# scikit-learn's own tolerance is absolute, so it calls any small-valued features singular.
QDA = Kind(
    partial(RegularisedQda, solver="eigen", tol=0.0), from_log_odds(decision_function, _qda_nodes)
)
NAIVE_BAYES = Kind(GaussianNB, from_log_odds(_bayes_log_odds, _bayes_nodes))
