import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import Labelled, Table
from facevet.learning.classical.classifier import Classifier
from facevet.learning.classical.search import (
    _try_all,
    balanced_accuracy,
    best_trial,
    transformed_folds,
)
from tests.classical.making import examples, fit, settings_of, two_classes


def labelled(rows):
    return Labelled(Table.of(rows.inputs["face"]), rows.labels, rows.groups)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 1)), min_size=2, max_size=40))
def test_folds_keep_groups_whole_and_hold_each_row_out_once(rows):
    groups, labels = np.transpose(rows)
    folds = Labelled(Table.of(labels), labels, groups).folds(5, 0)
    for train, held in folds:
        assert not set(train.groups) & set(held.groups)
        assert set(train.labels) == {0, 1}
    if folds:
        assert sorted(np.concatenate([held.table.rows for _, held in folds])) == [*range(len(rows))]


def test_the_search_is_not_fooled_by_frames_of_one_recording():
    random, groups = np.random.default_rng(0), np.arange(200) // 5
    values = random.normal(size=(40, 8))[groups] + random.normal(0, 0.01, (200, 8))
    values, labels = values.astype(np.float32), groups % 2
    search = {"search": {"draws": 3}, "parameters": {"svm": {"kernel": "rbf", "gamma": 0.5}}}
    grouped, leaky = (
        max(trial.balanced_accuracy for trial in fit(examples(values, labels, g), **search).trials)
        for g in (groups, None)
    )
    assert grouped < 0.7 and leaky > 0.95


@pytest.mark.parametrize(("resampling", "size"), [("smote", max), ("undersample", min)])
def test_every_step_is_fitted_inside_the_fold_and_only_training_rows_are_resampled(
    resampling, size
):
    rows = labelled(two_classes(labels=(np.arange(120) % 4 == 0).astype(int)))
    settings = settings_of(scaling="standard", pca={"components": 3}, lda="features")
    plain = transformed_folds(rows, settings, 0)
    resampled = transformed_folds(rows, settings.changed(resampling=resampling), 0)
    for fold, evened in zip(plain, resampled, strict=True):
        np.testing.assert_allclose(fold.features.mean(axis=0), 0, atol=1e-6)
        assert list(np.bincount(evened.labels)) == [size(np.bincount(fold.labels))] * 2
        np.testing.assert_array_equal(evened.held_features, fold.held_features)


def test_the_svm_search_refines_its_best_draw_and_refits_the_winner():
    learner = fit(two_classes(gap=1), search={"draws": 8}, parameters={"svm": {"kernel": "rbf"}})
    drawn = [trial for trial in learner.trials if trial.phase == 1]
    centre = best_trial(drawn, learner.settings).parameters
    grid = {
        (trial.parameters["C"] / centre["C"], trial.parameters["gamma"] / centre["gamma"])
        for trial in learner.trials[8:]
    }
    factors = (0.25, 0.5, 1, 2, 4)
    assert len(drawn) == 8
    assert grid | {(1, 1)} == {(c, gamma) for c in factors for gamma in factors}
    best, svm = best_trial(learner.trials, learner.settings), learner.classifier.estimator
    assert best.balanced_accuracy == max(trial.balanced_accuracy for trial in learner.trials)
    assert best.parameters == {"C": svm.C, "gamma": svm.gamma}
    assert svm.shape_fit_[0] == 120


def test_grown_forests_score_as_fresh_ones_do():
    settings = settings_of(classifier="forest", parameters={}, search={"folds": 2})
    folds = transformed_folds(labelled(two_classes(gap=0.5)), settings, 0)
    candidates = [
        {"n_estimators": trees, "max_features": features}
        for trees, features in [(9, "sqrt"), (3, 0.3), (3, "log2"), (5, 0.7), (1, 0.7)]
    ]
    for trial in _try_all(1, candidates, folds, settings, 0):
        fresh = [
            Classifier(settings, 0, trial.parameters)
            .fit(f.features, f.labels)
            .predict(f.held_features)
            for f in folds
        ]
        assert trial.balanced_accuracy == balanced_accuracy(folds, fresh)


def test_settings_that_do_not_converge_are_reported_and_never_chosen(caplog):
    with caplog.at_level(logging.INFO):
        learner = fit(two_classes(gap=0.5), search={"draws": 20, "max_iterations": 300, "folds": 3})
    stopped = [trial.parameters for trial in learner.trials if trial.balanced_accuracy is None]
    assert stopped and learner.classifier.parameters not in stopped
    assert f"{len(stopped)} of {len(learner.trials)} svm settings did not converge" in caplog.text

    with pytest.raises(TrainingError, match=r"Raise learner\.search\.max_iterations"):
        fit(two_classes(), search={"draws": 3, "max_iterations": 1})


def test_components_can_be_chosen_by_cross_validation():
    rows = two_classes(gap=3)
    rows.inputs["face"][:, 3:7] *= 50  # The four strongest components are noise.
    pca = {"components": "cv", "candidates": [2, 4, 5]}
    assert len(fit(rows, scaling="none", pca=pca, classifier="lda").transform.pca.axes) == 5
