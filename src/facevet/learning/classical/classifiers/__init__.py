"""The classifiers that a recipe can name.

To add one that skl2onnx exports, add a line such as `"extra-trees": Kind(ExtraTreesClassifier)`.
"""

from functools import partial

from sklearn.linear_model import LogisticRegression

from facevet.learning.classical.classifiers.gaussian import LDA, NAIVE_BAYES, QDA
from facevet.learning.classical.classifiers.kind import Kind
from facevet.learning.classical.classifiers.margins import (
    decision_function,
    from_log_odds,
    linear_nodes,
)
from facevet.learning.classical.classifiers.neighbour import NEAREST_NEIGHBOUR
from facevet.learning.classical.classifiers.perceptron import MLP
from facevet.learning.classical.classifiers.svm import svm_with
from facevet.learning.classical.classifiers.trees import FOREST, XGBOOST

CLASSIFIERS: dict[str, Kind] = {
    "svm": svm_with(),
    "svm-linear": svm_with(kernel="linear"),
    "svm-poly1": svm_with(kernel="poly", degree=1),
    "svm-poly4": svm_with(kernel="poly", degree=4),
    "svm-sigmoid": svm_with(kernel="sigmoid"),
    "forest": FOREST,
    "xgboost": XGBOOST,
    "naive-bayes": NAIVE_BAYES,
    "mlp": MLP,
    "logistic": Kind(
        partial(LogisticRegression, max_iter=10_000),
        from_log_odds(decision_function, linear_nodes),
        needs_scaling=True,
    ),
    "nearest-neighbour": NEAREST_NEIGHBOUR,
    "lda": LDA,
    "qda": QDA,
}
