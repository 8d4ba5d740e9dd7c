import json
import re

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
import transformers

from facevet.core.errors import RecipeError
from facevet.learning.quantising import quantise
from tests.deep.support import as_if_trained, new_learner, pictures, run_graph, trainable_count
from tests.support.backbones import tiny_vit

FAMILIES = [
    ("vit", {}),
    ("vit", {"qkv_bias": False, "hidden_act": "gelu_pytorch_tanh"}),
    ("deit", {}),
    ("dinov2", {}),
    ("dinov2", {"use_swiglu_ffn": True}),
    ("dinov2_with_registers", {}),
    ("vit_msn", {}),
    ("clip_vision_model", {}),
]


def normalised(faces, mean=0.5, deviation=0.5):
    return ((torch.tensor(faces) / 255 - mean) / deviation).permute(0, 3, 1, 2)


@pytest.mark.parametrize(("family", "changes"), FAMILIES)
def test_the_export_gives_what_transformers_gives_at_another_size(tmp_path, family, changes):
    folder = tiny_vit(tmp_path, family, **changes)
    learner = new_learner(tmp_path, "vit-probe", size=48, backbone=str(folder))
    faces = pictures(3, 48)
    reference = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager")
    with torch.no_grad():
        theirs = reference(normalised(faces), interpolate_pos_encoding=True, output_attentions=True)
    embedding = theirs.pooler_output if "clip" in family else theirs.last_hidden_state[:, 0]
    attention = torch.stack(theirs.attentions, 1).mean(2)

    graph = learner.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    ours = run_graph(graph, {"face": faces})
    np.testing.assert_allclose(ours["embedding"], embedding, atol=1e-4)
    np.testing.assert_allclose(ours["attention"], attention, atol=1e-5)
    assert learner.attention.leading_tokens + learner.attention.grid**2 == attention.shape[-1]
    small = run_graph(quantise(graph), {"face": faces})
    np.testing.assert_allclose(small["embedding"], embedding, atol=0.1)


@pytest.mark.parametrize("nested", [False, True])
def test_the_backbones_own_normalisation_is_inside_the_graph(tmp_path, nested):
    folder = tiny_vit(tmp_path)
    mean, deviation = [0.4, 0.5, 0.6], [0.2, 0.3, 0.25]
    stated = {"image_mean": mean, "image_std": deviation}
    processor = {"processor_class": "CLIPProcessor"} | (
        {"image_processor": stated} if nested else {}
    )
    (folder / "processor_config.json").write_text(json.dumps(processor))
    if not nested:
        (folder / "preprocessor_config.json").write_text(json.dumps(stated))
    faces = pictures(2)
    ours = run_graph(new_learner(tmp_path, backbone=str(folder)).to_onnx(), {"face": faces})
    reference = transformers.AutoModel.from_pretrained(folder)
    theirs = reference(normalised(faces, torch.tensor(mean), torch.tensor(deviation)))
    np.testing.assert_allclose(ours["embedding"], theirs[0][:, 0].detach(), atol=1e-4)


def test_an_mae_sees_every_patch(tmp_path):
    folder = tiny_vit(tmp_path, "vit_mae")
    faces = pictures(2)
    ours = run_graph(new_learner(tmp_path, backbone=str(folder)).to_onnx(), {"face": faces})
    theirs = transformers.AutoModel.from_pretrained(folder, mask_ratio=0.0)(normalised(faces))
    np.testing.assert_allclose(ours["embedding"], theirs[0][:, 0].detach(), atol=1e-4)


def test_timms_fused_qkv_is_read_and_adapted_in_its_q_and_v_slices(tmp_path):
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(
        128, 2, 256, 0, "gelu", 1e-6, batch_first=True, norm_first=True
    )
    patches, norm = torch.nn.Conv2d(3, 128, 8, 8), torch.nn.LayerNorm(128, 1e-6)
    weights = {"cls_token": torch.randn(1, 1, 128), "pos_embed": torch.randn(1, 17, 128)}
    names = {"self_attn.in_proj_": "attn.qkv.", "self_attn.out_": "attn.", "linear": "mlp.fc"}
    for prefix, module in {"blocks.0.": layer, "patch_embed.proj.": patches, "norm.": norm}.items():
        for key, value in module.state_dict().items():
            weights[prefix + re.sub("|".join(names), lambda found: names[found[0]], key)] = value
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    levels = {"mean": [0.5] * 3, "std": [0.5] * 3}
    config = {"architecture": "vit_tiny_patch8_32", "pretrained_cfg": levels}
    (tmp_path / "config.json").write_text(json.dumps(config))

    learner, faces = new_learner(tmp_path, backbone=str(tmp_path)), pictures(1)
    tokens = torch.cat([weights["cls_token"], patches(normalised(faces)).flatten(2).mT], 1)
    expected = norm(layer(tokens + weights["pos_embed"]))[:, 0].detach()
    ours = run_graph(learner.to_onnx(), {"face": faces})
    np.testing.assert_allclose(ours["embedding"], expected, atol=1e-4)

    update = as_if_trained(learner).vit.blocks[0].qkv.weight - weights["blocks.0.attn.qkv.weight"]
    ranks = [torch.linalg.matrix_rank(part, atol=1e-4) for part in update.detach().chunk(3)]
    assert ranks == [4, 0, 4]


def test_vit_b_has_the_published_numbers_of_trainable_parameters(tmp_path):
    # ViT-B's width and depth. The size of its MLP changes neither count.
    shape = {"hidden_size": 768, "num_hidden_layers": 12, "intermediate_size": 8}
    folder = str(tiny_vit(tmp_path, **shape))
    assert trainable_count(new_learner(tmp_path, backbone=folder)) == 148_225
    assert trainable_count(new_learner(tmp_path, "vit-probe", backbone=folder)) == 769


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"rank": 1, "projections": ["k"]}, 2 * 64),
        ({"rank": 2, "projections": ["q", "k", "v", "output"], "blocks": [1]}, 4 * 2 * 64),
        ({"projections": ["mlp"], "blocks": [0]}, 2 * 4 * 96),
        ({"projections": [], "train_norms": True}, 5 * 64),
    ],
)
def test_rank_projections_and_blocks_choose_what_is_trained(tmp_path, backbone, settings, count):
    assert trainable_count(new_learner(tmp_path, backbone=backbone, **settings)) == count + 33


def test_two_inputs_and_every_adapter_are_merged_into_the_export(tmp_path, backbone):
    patch = {"crop": "patch", "size": 16, "colour": "rgb", "resize": "area"}
    learner = new_learner(
        tmp_path,
        overrides={"inputs.patch": patch},
        backbone=backbone,
        projections=["q", "k", "v", "output", "mlp"],
        train_norms=True,
        embedding="class_and_mean",
    )
    inputs = {"face": pictures(4), "patch": pictures(4, 16)}
    graph = as_if_trained(learner).to_onnx()
    outputs = run_graph(graph, inputs)
    np.testing.assert_allclose(outputs["score"], learner.decision_function(inputs), atol=1e-5)
    assert outputs["embedding"].shape == (4, 4 * 32)
    assert outputs["attention"].shape == (4, 2, 17, 17)
    small = run_graph(quantise(graph), inputs)
    np.testing.assert_allclose(small["score"], outputs["score"], atol=0.02)


@pytest.mark.parametrize("family", ["siglip_vision_model", "beit", "dinov3_vit", "ijepa"])
def test_a_backbone_that_computes_something_else_is_refused(tmp_path, family):
    changes = {"use_relative_position_bias": True} if family == "beit" else {}
    with pytest.raises(RecipeError, match="not a plain ViT"):
        new_learner(tmp_path, backbone=str(tiny_vit(tmp_path, family, **changes)))


def test_a_folder_without_all_its_weights_is_refused(tmp_path):
    with pytest.raises(RecipeError, match="can't be loaded"):
        new_learner(tmp_path, backbone=str(tmp_path))
    path = tiny_vit(tmp_path) / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    del weights["layernorm.weight"]
    safetensors.torch.save_file(weights, path)
    with pytest.raises(RecipeError, match=r"lack layernorm\.weight"):
        new_learner(tmp_path, backbone=str(tmp_path))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"inputs.face.size": 30}, "Use 32"),
        ({"inputs.face.colour": "grey"}, "colour: rgb"),
        ({"learner.blocks": [2]}, "blocks 0 to 1"),
        ({"device": "cuda:99"}, "no cuda:99"),
        ({"learner.losses": [{"name": "focal"}]}, "'focal' is unknown"),
    ],
)
def test_a_wrong_setting_is_named_before_any_work(tmp_path, backbone, overrides, message):
    with pytest.raises(RecipeError, match=message):
        new_learner(tmp_path, overrides=overrides, backbone=backbone)
