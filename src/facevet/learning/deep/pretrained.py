"""Fetching a pretrained model, from the Hugging Face hub or a folder. None of its code is run."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
import transformers
from torch import Tensor

_PLAIN_TIMM_VIT = re.compile(r"(vit|deit)_(tiny|small|base|large)_patch\d+_\d+")
_TIMM_HEAD_WIDTH = 64
_TIMM_NAMES = {
    r"^cls_token": "embeddings.cls_token",
    r"^pos_embed": "embeddings.position_embeddings",
    r"^patch_embed\.proj": "embeddings.patch_embeddings.projection",
    r"^blocks": "encoder.layer",
    r"^norm\.": "layernorm.",
    r"norm1": "layernorm_before",
    r"norm2": "layernorm_after",
    r"attn\.proj": "attention.output.dense",
    r"mlp\.fc1": "intermediate.dense",
    r"mlp\.fc2": "output.dense",
}


class Pretrained(NamedTuple):
    model: Any
    levels: Tensor
    """The mean and the deviation (2 x RGB, 0 to 255) that its pictures were normalised with."""


def load_pretrained(name: str) -> Pretrained:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = json.loads(Path(transformers.utils.cached_file(name, "config.json")).read_bytes())
    options = {"dtype": torch.float32, "trust_remote_code": False, "output_loading_info": True}
    if "pretrained_cfg" in config:
        model, report = transformers.ViTModel.from_pretrained(
            None, **_from_timm(name, config["architecture"]), **options
        )
        levels = [config["pretrained_cfg"][key] for key in ("mean", "std")]
    else:
        # An MAE is a plain ViT once it stops hiding and shuffling patches.
        is_mae = config.get("model_type") == "vit_mae"
        kind = transformers.ViTModel if is_mae else transformers.AutoModel
        model, report = kind.from_pretrained(name, **options)
        levels = _stated_levels(name)
    missing = [key for key in report["missing_keys"] if "pooler" not in key and "mask" not in key]
    if missing:
        raise ValueError(f"its weights lack {min(missing)}")
    return Pretrained(getattr(model, "vision_model", model).eval(), 255 * torch.tensor(levels))


def _stated_levels(name: str) -> list[list[float]]:
    path = transformers.utils.cached_file(
        name, "preprocessor_config.json", _raise_exceptions_for_missing_entries=False
    )
    stated = json.loads(Path(path).read_bytes()) if path else {}
    return [stated.get(key, [0.5] * 3) for key in ("image_mean", "image_std")]


def _from_timm(name: str, architecture: str) -> dict[str, Any]:
    """timm's weights under the names of transformers, since timm itself needs torchvision."""
    if not _PLAIN_TIMM_VIT.fullmatch(architecture):
        raise ValueError(f"of timm's models only plain ViTs are read, not {architecture}")
    weights = safetensors.torch.load_file(transformers.utils.cached_file(name, "model.safetensors"))
    width, _, _, patch = weights["patch_embed.proj.weight"].shape
    config = transformers.ViTConfig(
        hidden_size=width,
        num_hidden_layers=sum(key.endswith("qkv.weight") for key in weights),
        num_attention_heads=width // _TIMM_HEAD_WIDTH,
        intermediate_size=len(weights["blocks.0.mlp.fc1.bias"]),
        image_size=int(architecture.rpartition("_")[2]),
        patch_size=patch,
        layer_norm_eps=1e-6,
    )
    renamed = {}
    for key, value in weights.items():
        for theirs, ours in _TIMM_NAMES.items():
            key = re.sub(theirs, ours, key)
        if "attn.qkv" in key:
            for part, third in zip(("query", "key", "value"), value.chunk(3), strict=True):
                renamed[key.replace("attn.qkv", f"attention.attention.{part}")] = third
        else:
            renamed[key] = value
    return {"config": config, "state_dict": renamed}
