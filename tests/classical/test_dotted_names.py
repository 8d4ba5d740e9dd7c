"""Any scikit-learn classifier by its dotted name."""

import subprocess
import sys

import numpy as np
import pytest

from facevet.core.errors import RecipeError
from facevet.metrics import auc
from facevet.recipes.loading import load_recipe
from facevet.training import train
from tests.classical.making import exported, fit, two_classes
from tests.support.people import PLAIN, write_manifest, write_people

TREES = "sklearn.ensemble.ExtraTreesClassifier"


@pytest.mark.parametrize(
    "name",
    [
        "tree.DecisionTreeClassifier",
        "neighbors.KNeighborsClassifier",
        "discriminant_analysis.LinearDiscriminantAnalysis",
        "linear_model.RidgeClassifier",
        "svm.NuSVC",
    ],
)
def test_probabilities_and_margins_export_with_their_scores(name):
    learner, new = fit(two_classes(), classifier=f"sklearn.{name}"), two_classes(seed=1)
    scores = learner.decision_function(new.inputs)
    assert auc(new.labels, scores) > 0.8 and learner.classifier.converged
    np.testing.assert_allclose(exported(learner)(new.inputs["face"]), scores, atol=1e-5)


def test_it_takes_parameters_and_its_file_imports_nothing_that_it_names(tmp_path):
    rows = write_people(tmp_path, subjects=3)
    chosen = {"learner.classifier": TREES, f"learner.parameters.{TREES}.n_estimators": 7}
    data = write_manifest(tmp_path / "people.csv", rows)
    trained = train("eigenfaces", data, tmp_path / "m.onnx", PLAIN | chosen)
    assert len(trained.learner.classifier.estimator.estimators_) == 7
    assert trained.card.recipe["learner"]["parameters"][TREES] == {"n_estimators": 7}
    code = (
        "import sys, facevet\n"
        "assert facevet.check(sys.argv[1], model=sys.argv[2]).deepfake.score is not None\n"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, rows[0]["path"], trained.path], check=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sklearn.semi_supervised.LabelSpreading", "can't be exported to ONNX"),
        ("sklearn.ensemble.VotingClassifier", "wraps other classifiers"),
        ("sklearn.semi_supervised.SelfTrainingClassifier", "can't be fitted"),
        ("sklearn.ensemble.ExtraTreesRegressor", "is unknown"),
        ("sklearn.nowhere.Classifier", "is unknown"),
        ("this.Classifier", "is unknown"),
    ],
)
def test_an_unusable_one_is_refused_before_any_data_are_read(name, message, tmp_path):
    with pytest.raises(RecipeError, match=message):
        train("lbp", tmp_path / "absent", tmp_path / "m.onnx", {"learner.classifier": name})
    assert "this" not in sys.modules


def test_parameters_that_suit_only_the_real_data_are_let_through():
    name = "sklearn.neighbors.KNeighborsClassifier"
    chosen = {"learner.classifier": name, f"learner.parameters.{name}.n_neighbors": 500}
    again = load_recipe(load_recipe("lbp", chosen), {f"learner.parameters.{name}.p": 1})
    assert again.learner["parameters"][name] == {"n_neighbors": 500, "p": 1}
    wide = {"learner.classifier": TREES, f"learner.parameters.{TREES}.monotonic_cst": [0] * 54}
    assert load_recipe("lbp", wide).learner["classifier"] == TREES
