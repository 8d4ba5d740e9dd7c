import numpy as np
import pytest

from facevet.core.errors import DataError, FacevetError, RecipeError, TrainingError
from facevet.learning.classical.estimators import CLASSIFIERS
from facevet.recipes.loading import load_recipe, parse_overrides
from tests.classical.making import examples, exported, fit, two_classes


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_feature_that_is_not_finite_is_named_with_its_face(value):
    rows = two_classes()
    rows.inputs["face"][6, 4] = value
    for train, validation in [(rows, None), (two_classes(), rows)]:
        with pytest.raises(DataError, match="value_4 is not a finite number for face 7 of 120"):
            fit(train, validation)


def test_identical_pictures_and_one_class_are_refused():
    with pytest.raises(DataError, match="flat or identical"):
        fit(examples(np.full((10, 8, 8), 128, np.uint8), np.arange(10) % 2))
    with pytest.raises(DataError, match="Add the other class"):
        fit(two_classes(labels=np.ones(120, int)))


DEGENERATE = {
    "one face a class": (np.eye(2, 6), [0, 1]),
    "each class flat": (np.repeat(np.eye(2, 6), 4, axis=0), [0] * 4 + [1] * 4),
    "the classes equal": (np.tile(np.eye(4, 6), (2, 1)), [0] * 4 + [1] * 4),
    "a single attack": (np.eye(6), [0] * 5 + [1]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("data", DEGENERATE)
def test_degenerate_data_give_a_sound_model_or_a_remedy(data, classifier):
    values, labels = DEGENERATE[data]
    values = values.astype(np.float32)
    steps = {"pca": {"components": 50}, "lda": "components", "balanced": True}
    try:
        learner = fit(examples(values, labels), classifier=classifier, **steps)
    except FacevetError as error:
        assert classifier in ("lda", "qda") and "learner.classifier" in str(error)
    else:
        scores = learner.decision_function({"face": values})
        assert np.isfinite(scores).all()
        np.testing.assert_allclose(exported(learner)(values), scores, atol=1e-5)


def test_one_recording_a_class_skips_the_search_and_refuses_what_needs_folds(caplog):
    rows = two_classes()
    rows = examples(rows.inputs["face"], rows.labels, groups=rows.labels)
    assert fit(rows, search={"draws": 5}).trials == []
    assert "keeps its defaults" in caplog.text
    for steps in ({"pca": {"components": "cv"}}, {"selection": {"strategy": "halves"}}):
        with pytest.raises(TrainingError, match="two separate people or recordings"):
            fit(rows, **steps)


def test_a_final_fit_that_does_not_converge_says_so(caplog):
    assert not fit(two_classes(), parameters={"svm": {"max_iter": 2}}).classifier.converged
    assert "learner.parameters.svm.max_iter" in caplog.text


@pytest.mark.parametrize(
    ("classifier", "parameters"),
    [
        ("svm", {"C": -1}),
        ("svm", {"kernel": "precomputed"}),
        ("forest", {"n_estimators": "many"}),
        ("xgboost", {"max_depth": "deep"}),
        ("lda", {"shrinkage": 0.5}),
    ],
)
def test_a_wrong_parameter_value_names_its_section(classifier, parameters):
    with pytest.raises(TrainingError, match=rf"learner\.parameters\.{classifier}"):
        fit(two_classes(), classifier=classifier, parameters={classifier: parameters})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("learner.classifier=tree", "learner.classifier.*Use one of svm"),
        ("learner.parameters.forest.trees=3", "forest.trees is unknown.*n_estimators"),
        ("learner.pca.components=-1", "learner.pca.components.*variance"),
        ("learner.pca.components=0.8", "learner.pca.components.*variance"),
        ("learner.pca.components=kaiser", "needs scaling=standard"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(setting, message):
    with pytest.raises(RecipeError, match=message):
        load_recipe("eigenfaces", parse_overrides([setting]))


def test_a_parameter_in_exponent_form_is_a_number():
    recipe = load_recipe("lbp", parse_overrides(["learner.parameters.svm.C=1e-3"]))
    assert recipe.learner["parameters"]["svm"]["C"] == 0.001
