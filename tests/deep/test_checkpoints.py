import json
import shutil
import sys

import numpy as np
import psutil
import pytest
import safetensors.torch
import torch
from click.testing import CliRunner

from facevet.cli.app import app
from facevet.core.errors import ModelError
from facevet.learning.deep.checkpoints import read_checkpoint
from facevet.recipes.checkpoints import checkpoint_model, restore
from tests.deep.support import examples, new_learner
from tests.support import shared
from tests.support.backbones import tiny_vit


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("run")
    losses = [{"name": "bce"}, {"name": "attack_type"}]
    learner = new_learner(folder, backbone=backbone, epochs=2, learning_rate=0.02, losses=losses)
    learner.fit(examples(), examples(8, seed=1))
    return learner, next(folder.glob(f"checkpoints/*/{learner.kept.name}.safetensors"))


def test_a_checkpoint_gives_the_learners_scores_and_its_epochs_threshold(fitted):
    learner, path = fitted
    model, inputs = checkpoint_model(path), examples(4, seed=2).inputs
    np.testing.assert_allclose(model.scores(inputs), learner.decision_function(inputs), atol=1e-5)
    assert model.card.reject_from == learner.kept.eer_threshold
    assert model.card.attention == learner.attention


def test_a_moved_backbone_serves_and_another_one_does_not(fitted, backbone, tmp_path):
    learner, path = fitted
    moved = shutil.copytree(backbone, tmp_path / "moved")
    assert restore(path, str(moved)).learner.to_onnx() == learner.to_onnx()
    with pytest.raises(ModelError, match="other backbone weights"):
        restore(path, str(tiny_vit(tmp_path / "other", initializer_range=0.03)))


def test_damaged_foreign_and_pickled_files_are_refused(fitted, tmp_path):
    torch.save({"weight": torch.ones(1)}, tmp_path / "pickled")
    safetensors.torch.save_file({"weight": torch.ones(1)}, tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(fitted[1].read_bytes()[:-9])
    (tmp_path / "empty").touch()
    for path in [*tmp_path.iterdir(), tmp_path / "absent", tmp_path]:
        with pytest.raises(ModelError, match="Use an epoch="):
            checkpoint_model(path)


def test_evaluate_takes_a_checkpoint(fitted, tmp_path):
    for label in "bona_fide", "attack":
        (tmp_path / "data" / label).mkdir(parents=True)
        for photo in sorted(shared(f"data/webcam-screens/{label}").iterdir())[::75]:
            shutil.copy(photo, tmp_path / "data" / label)
    arguments = ["evaluate", fitted[1], tmp_path / "data", "--out", tmp_path / "out"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    assert json.loads((tmp_path / "out" / "metrics.json").read_text())["scored"] == 4


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list a process's maps")
def test_a_checkpoint_in_use_is_not_mapped_so_windows_can_replace_it(fitted, tmp_path):
    path = shutil.copy(fitted[1], tmp_path / "in-use.safetensors")
    checkpoint = read_checkpoint(path)
    assert not [one for one in psutil.Process().memory_maps() if path.name in one.path]
    assert "head.weight" in checkpoint.tensors
