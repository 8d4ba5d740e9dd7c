import pytest
import torch

from facevet.core.errors import RecipeError
from facevet.learning.deep.checkpoints import read_checkpoint
from tests.deep.support import examples, new_learner, run_graph
from tests.support.backbones import tiny_resnet, tiny_vit


def test_the_whole_backbone_learns_and_a_checkpoint_holds_its_statistics(tmp_path):
    settings = {"backbone": str(tiny_resnet(tmp_path / "resnet")), "epochs": 1, "batch_size": 8}
    learner, fresh = (new_learner(tmp_path, "cnn", **settings) for _ in range(2))
    learner.fit(examples(), None)
    before, after = (one.network.backbone.state_dict() for one in (fresh, learner))
    assert not [name for name in before if torch.equal(before[name], after[name])]
    fresh.restore(read_checkpoint(next(tmp_path.rglob("epoch=*"))))
    inputs = examples(4, seed=1).inputs
    outputs = run_graph(fresh.to_onnx(), inputs)
    assert outputs["score"] == pytest.approx(learner.decision_function(inputs), abs=1e-5)
    assert outputs["embedding"].shape == (4, 32)


def test_what_is_no_cnn_is_refused(tmp_path):
    with pytest.raises(RecipeError, match="vit-lora is the recipe"):
        new_learner(tmp_path, "cnn", backbone=str(tiny_vit(tmp_path / "vit")))
    with pytest.raises(RecipeError, match=r"can't be loaded.*Name a CNN"):
        new_learner(tmp_path, "cnn", backbone=str(tmp_path))
    with pytest.raises(RecipeError, match="colour: rgb"):
        new_learner(tmp_path, "cnn", overrides={"inputs.face.colour": "grey"})
