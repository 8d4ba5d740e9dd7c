import logging
from dataclasses import replace

import numpy as np
import onnx
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier

from facevet.learning.classical.estimators import CLASSIFIERS
from facevet.learning.classical.scoring import Kind
from facevet.metrics import auc
from tests.classical.making import examples, exported, fit, two_classes

STEPS = {
    "plain": {},
    "every step": {
        "scaling": "min-max",
        "selection": {"strategy": "correlation"},
        "pca": {"components": 6},
        "lda": "features",
        "resampling": "smote",
        "balanced": True,
    },
}


def awkward(seed):
    """Lopsided classes, and columns of very different size that lie far from zero."""
    rows = two_classes(seed=seed, labels=(np.arange(120) % 3 > 0).astype(int))
    values = rows.inputs["face"] * np.geomspace(1e3, 1e-3, 12) + np.geomspace(1e5, 1e-1, 12)
    return replace(rows, inputs={"face": values.astype(np.float32)})


@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_the_graph_scores_as_the_learner_does_alone_and_in_a_batch(classifier, steps):
    train, test = awkward(0), awkward(1)
    learner = fit(train, classifier=classifier, **STEPS[steps])
    onnx.checker.check_model(learner.to_onnx(), full_check=True)
    graph = exported(learner)
    # Training rows lie exactly on XGBoost's splits, where any rounding would show.
    values = np.concatenate([test.inputs["face"], train.inputs["face"]])
    scores = learner.decision_function({"face": values})

    assert graph(values).dtype == np.float32
    np.testing.assert_allclose(graph(values), scores, atol=2e-6)
    for row in range(0, len(values), 40):
        alone = values[row : row + 1]
        np.testing.assert_allclose(graph(alone), scores[row], atol=2e-6)
        np.testing.assert_allclose(learner.decision_function({"face": alone}), scores[row], 1e-9)
    assert 0 <= graph(values).min() <= graph(values).max() <= 1
    assert auc(test.labels, scores[: len(test)]) > 0.6


@pytest.mark.parametrize("classifier", sorted(CLASSIFIERS.keys() - {"nearest-neighbour"}))
def test_one_half_is_the_estimators_own_boundary(classifier):
    learner = fit(two_classes(gap=1), classifier=classifier, scaling="none")
    values = two_classes(seed=1, gap=1).inputs["face"]
    scores = learner.decision_function({"face": values})
    estimator = learner.classifier.estimator
    np.testing.assert_array_equal(scores > 0.5, estimator.predict(values.astype(float)))
    if hasattr(estimator, "predict_proba"):
        probability = estimator.predict_proba(values.astype(float))[:, 1]
        np.testing.assert_allclose(scores, probability, atol=1e-3)


@pytest.mark.parametrize(
    "classifier", ["svm-linear", "naive-bayes", "logistic", "lda", "qda", "mlp"]
)
def test_far_off_faces_keep_their_order_in_float32(classifier):
    line = np.zeros((41, 12), np.float32)
    line[:, :3] = np.linspace(-8, 10, 41)[:, np.newaxis] * 4
    rows = two_classes(gap=4)
    values = rows.inputs["face"]
    values[1::2] = values[::2] + np.float32([4, 4, 4] + [0] * 9)  # Equal spreads in both classes.
    assert np.all(np.diff(exported(fit(rows, classifier=classifier))(line)) > 0)


@pytest.mark.parametrize("activation", ["tanh", "logistic", "identity"])
def test_every_mlp_activation_is_exported(activation):
    rows, parameters = two_classes(), {"mlp": {"activation": activation, "max_iter": 5}}
    learner = fit(rows, classifier="mlp", parameters=parameters, scaling="none")
    expected = learner.classifier.estimator.predict_proba(rows.inputs["face"].astype(float))[:, 1]
    np.testing.assert_allclose(exported(learner)(rows.inputs["face"]), expected, atol=1e-3)


def test_nearest_neighbour_scores_by_the_two_distances():
    points = np.float32([[0, 0], [4, 0], [9, 9], [9, 9]])
    learner = fit(examples(points, [0, 1, 0, 1]), classifier="nearest-neighbour", scaling="none")
    asked = np.float32([[1, 0], [0, 3], [0, 0], [4, 0], [9, 9]])
    expected = [1 / 4, 3 / 8, 0, 1, 0.5]
    np.testing.assert_allclose(learner.decision_function({"face": asked}), expected, atol=1e-12)
    np.testing.assert_allclose(exported(learner)(asked), expected, atol=1e-7)


def test_qda_is_plain_unless_it_is_singular(caplog):
    rows = two_classes(gap=1)
    values = rows.inputs["face"].astype(float)
    plain = QuadraticDiscriminantAnalysis().fit(values, rows.labels).predict_proba(values)[:, 1]
    tiny = examples((values * 1e-4).astype(np.float32), rows.labels)
    scores = fit(tiny, classifier="qda").decision_function(tiny.inputs)
    np.testing.assert_allclose(scores, plain, atol=1e-3)

    with caplog.at_level(logging.INFO):
        learner = fit(two_classes(rows=20, width=15), classifier="qda")
    test = two_classes(width=15, seed=1)
    assert auc(test.labels, exported(learner)(test.inputs["face"])) > 0.8
    assert "learner.pca.components" in caplog.text


@pytest.mark.parametrize("classifier", ["svm", "lda", "qda", "logistic", "naive-bayes", "mlp"])
def test_balancing_stops_the_larger_class_from_winning(classifier):
    labels = (np.arange(300) % 10 > 0).astype(int)
    train = two_classes(300, width=3, gap=0.6, labels=labels)
    bona_fide = two_classes(200, width=3, seed=1, labels=np.zeros(200, int)).inputs
    parameters = {"mlp": {"max_iter": 5}}
    plain, balanced = (
        np.mean(learner.decision_function(bona_fide) < 0.5)
        for learner in (
            fit(train, classifier=classifier, balanced=flag, parameters=parameters)
            for flag in (False, True)
        )
    )
    assert balanced > plain + 0.3


def test_a_new_classifier_takes_one_line(monkeypatch):
    monkeypatch.setitem(CLASSIFIERS, "extra-trees", Kind(ExtraTreesClassifier))
    parameters = {"extra-trees": {"n_estimators": 5}}
    learner = fit(two_classes(), classifier="extra-trees", parameters=parameters)
    inputs = two_classes(seed=1).inputs
    np.testing.assert_allclose(
        exported(learner)(inputs["face"]), learner.decision_function(inputs), atol=1e-6
    )
