"""Building a model from its backbone and the adapters that ship."""

import shutil

import numpy as np
import pytest

from facevet.core.errors import FacevetError, ModelError
from facevet.pipeline.model import Model
from facevet.training import building, train
from tests.support import run_facevet
from tests.support.backbones import tiny_vit
from tests.support.models import WIDE_INPUTS


@pytest.fixture(scope="module")
def trained(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("building")
    settings = {"inputs": WIDE_INPUTS, "learner.backbone": str(tiny_vit(folder / "backbone"))}
    settings |= {"learner.epochs": 1, "learner.learning_rate": 0.05, "quantise": True}
    return train("vit-lora", people, folder / "trained.onnx", settings)


@pytest.fixture
def shipped(trained, tmp_path, monkeypatch):
    """The package, as if it held the adapters of a model named `tiny`."""
    [checkpoint] = trained.folder.glob("checkpoints/*/epoch=*")
    shutil.copyfile(checkpoint, tmp_path / "tiny.safetensors")
    (tmp_path / "tiny.json").write_text(trained.card.model_dump_json())
    monkeypatch.setattr(building, "BUNDLED", tmp_path)


def test_a_built_model_scores_as_the_trained_one(trained, shipped, tmp_path):
    moved = shutil.copytree(trained.path.with_name("backbone"), tmp_path / "moved")
    building.build("tiny", tmp_path / "built.onnx", str(moved))
    built, original = Model.load(tmp_path / "built.onnx"), Model.load(trained.path)
    faces = {"face": np.random.default_rng(0).integers(0, 256, (8, 32, 32, 3), np.uint8)}
    assert built.card == original.card
    assert original.scores(faces).std() > 1e-3
    assert built.scores(faces) == pytest.approx(original.scores(faces), abs=1e-5)


def test_another_backbone_is_refused(shipped, tmp_path):
    other = tiny_vit(tmp_path / "other", intermediate_size=32)
    with pytest.raises(ModelError, match="other backbone weights"):
        building.build("tiny", tmp_path / "built.onnx", str(other))
    assert not (tmp_path / "built.onnx").exists()


def test_a_model_is_replaced_only_on_request(trained, shipped, tmp_path):
    out = shutil.copyfile(trained.path, tmp_path / "mine.onnx")
    with pytest.raises(FacevetError, match="--overwrite"):
        building.build("tiny", out)
    assert building.build("tiny", out, overwrite=True) == trained.card


def test_the_command_names_what_it_can_build(tmp_path):
    done = run_facevet("build", "deepfake", "--out", tmp_path / "built.onnx")
    assert done.returncode == 2
    assert "Choose deepfake-large" in done.stderr
