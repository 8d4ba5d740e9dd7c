"""Reading a pretrained ViT into a frozen `Vit`."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from facevet.core.errors import RecipeError
from facevet.learning.deep.pretrained import load_pretrained
from facevet.learning.deep.vit import ACTIVATIONS, Block, Stem, Vit

_QKV_NAMES = ("q_proj", "query"), ("k_proj", "key"), ("v_proj", "value")


def load_backbone(name: str, sizes: Mapping[str, int], with_mean: bool) -> Vit:
    """The backbone for inputs of these sizes. It is refused unless it computes, in our form, what
    transformers computes."""
    try:
        source, levels = load_pretrained(name)
    except Exception as error:  # The hub, the file formats and transformers share no base.
        raise RecipeError(
            f"learner.backbone: {name!r} can't be loaded ({' '.join(str(error).split())}). Name a "
            "ViT on the Hugging Face hub, or a folder with its config.json and weights."
        ) from error
    try:
        with torch.no_grad():
            return _converted(source, sizes, levels, with_mean).requires_grad_(False)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise RecipeError(
            f"learner.backbone: {name!r} is a {source.config.model_type} model, not a plain ViT "
            "with a class token. Use one of the ViT, DeiT, DINO, DINOv2, MAE or CLIP families."
        ) from error


def _converted(source: Any, sizes: Mapping[str, int], levels: Tensor, with_mean: bool) -> Vit:
    (convolution,) = _parts(source, nn.Conv2d).values()
    (layers,) = _parts(source, nn.ModuleList).values()
    patch = convolution.kernel_size[0]
    stems = {}
    for name, size in sizes.items():
        if size % patch:
            raise RecipeError(
                f"inputs.{name}.size: {size} is not a multiple of the backbone's {patch}-pixel "
                f"patch. Use {max(round(size / patch), 1) * patch}."
            )
        offsets = _output_of(source.embeddings, source, torch.zeros(1, 3, size, size))[0]
        stems[name] = Stem(convolution.weight, offsets, size, levels)
    *first_norms, last_norm = (
        child for child in source.children() if isinstance(child, nn.LayerNorm)
    )
    blocks = [_block(layer, source.config) for layer in layers]
    vit = Vit(stems, next(iter(first_norms), None), blocks, last_norm, with_mean)
    for stem in vit.stems:
        _confirm(vit, stem, source, layers[-1])
    return vit


def _block(layer: nn.Module, config: Any) -> Block:
    linears = _parts(layer, nn.Linear)
    qkv = [linears.pop(key) for names in _QKV_NAMES for key in list(linears) if key.endswith(names)]
    output, *widen, narrow = linears.values()
    scales = [value for key, value in layer.named_parameters() if "lambda" in key]
    activation = "swiglu" if getattr(config, "use_swiglu_ffn", False) else config.hidden_act
    if activation not in ACTIVATIONS:
        raise ValueError(activation)
    return Block(
        list(_parts(layer, nn.LayerNorm).values()),
        [_joined(qkv), _joined([output]), _joined(widen), _joined([narrow])],
        torch.stack(scales) if scales else torch.ones(2, config.hidden_size),
        config.num_attention_heads,
        activation,
    )


def _joined(linears: list[nn.Linear]) -> nn.Linear:
    """One layer that gives the outputs of all, side by side."""
    weight = torch.cat([part.weight for part in linears])
    biases = [torch.zeros(len(part.weight)) if part.bias is None else part.bias for part in linears]
    joined = nn.Linear(weight.shape[1], len(weight), device="meta")
    joined.weight, joined.bias = nn.Parameter(weight), nn.Parameter(torch.cat(biases))
    return joined


def _confirm(vit: Vit, stem: Stem, source: Any, last_layer: nn.Module) -> None:
    size = stem.grid * stem.patch
    picture = 255 * torch.rand(1, size, size, 3, generator=torch.Generator().manual_seed(0))
    normalised = ((picture - stem.mean) / stem.deviation).permute(0, 3, 1, 2)
    theirs = vit.last_norm(_output_of(last_layer, source, normalised))
    ours = vit.last_norm(vit.encode(stem(picture)))
    if stem.leading_tokens < 1 or not (ours - theirs).norm() <= 1e-3 * theirs.norm():
        raise ValueError("the backbone computes something else")


def _output_of(part: nn.Module, source: Any, pixels: Tensor) -> Tensor:
    outputs = []
    with part.register_forward_hook(lambda _part, _inputs, output: outputs.append(output)):
        source(pixel_values=pixels, interpolate_pos_encoding=True)
    return outputs[0][0] if isinstance(outputs[0], tuple) else outputs[0]


def _parts(module: nn.Module, kind: type) -> dict[str, Any]:
    return {name: part for name, part in module.named_modules() if isinstance(part, kind)}
