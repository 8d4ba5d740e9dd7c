"""A probe whose head is a penalised logistic regression."""

import numpy as np
import pytest

from facevet.core.errors import RecipeError
from tests.deep.support import examples, new_learner, run_graph

ONCE = {"epochs": 1, "augmentation": {"colour": 0, "blur": 0, "flip": 0}}


def fitted(folder, backbone, penalty):
    learner = new_learner(folder, "vit-probe", backbone=backbone, penalty=penalty, **ONCE)
    learner.fit(examples(200), examples(seed=2))
    return learner


def test_a_strong_penalty_still_gives_confident_scores_that_export_and_resume(tmp_path, backbone):
    learner, unseen = fitted(tmp_path, backbone, 3), examples(seed=1)
    scores = learner.decision_function(unseen.inputs)
    assert np.abs(scores - unseen.labels).mean() < 0.1
    assert run_graph(learner.to_onnx(), unseen.inputs)["score"] == pytest.approx(scores, abs=1e-4)
    assert fitted(tmp_path, backbone, 3).decision_function(unseen.inputs) == pytest.approx(scores)


def test_the_penalty_changes_the_direction(tmp_path, backbone):
    weak, strong = (
        fitted(tmp_path / str(penalty), backbone, penalty).classifier.head.weight.detach()[0]
        for penalty in (1e-4, 10)
    )
    assert weak @ strong / weak.norm() / strong.norm() < 0.999


def test_a_penalty_refuses_several_epochs(tmp_path, backbone):
    with pytest.raises(RecipeError, match="epochs: 1"):
        new_learner(tmp_path, "vit-probe", backbone=backbone, penalty=1, **ONCE | {"epochs": 2})
