"""A `Vit` and its head as an ONNX graph, with every constant factor folded into a weight."""

import numpy as np
import onnx
import torch
from torch import nn

from facevet.learning.deep.graphs import GraphWriter
from facevet.learning.deep.vit import Block, Stem, Vit


@torch.no_grad()
def vit_graph(vit: Vit, head: nn.Linear) -> onnx.ModelProto:
    """Its `attention` output is that of the first input."""
    graph = GraphWriter()
    embedded = [
        _embed(graph, vit, name, stem)
        for name, stem in zip(vit.input_names, vit.stems, strict=True)
    ]
    graph.add(
        "Concat", *(part for parts, _ in embedded for part in parts), axis=1, name="embedding"
    )
    means = [graph.add("ReduceMean", heads, graph.integers(1)) for heads in embedded[0][1]]
    graph.add("Concat", *means, axis=1, name="attention")
    count = len(vit.stems[0].offsets)
    return graph.finish(head, {"attention": (len(vit.blocks), count, count)})


def _embed(graph: GraphWriter, vit: Vit, name: str, stem: Stem) -> tuple[list[str], list[str]]:
    """The parts of one input's embedding, and each block's attention."""
    tokens = _stem(graph, name, stem)
    if vit.first_norm:
        tokens = _norm(graph, tokens, "first_norm", vit.first_norm)
    attentions = []
    for number, block in enumerate(vit.blocks):
        class_only = block is vit.blocks[-1] and not vit.with_mean
        tokens, attention = _block(graph, tokens, f"block{number}", block, class_only)
        attentions.append(attention)
    tokens = _norm(graph, tokens, "last_norm", vit.last_norm)
    parts = [graph.reshape(_rows(graph, tokens, 0, 1, axis=1), 0, -1)]
    if vit.with_mean:
        patches = _rows(graph, tokens, stem.leading_tokens, len(stem.offsets), axis=1)
        parts.append(graph.add("ReduceMean", patches, graph.integers(1), keepdims=0))
    return parts, attentions


def _stem(graph: GraphWriter, name: str, stem: Stem) -> str:
    size, area = stem.grid * stem.patch, stem.patch**2
    pixels = graph.input(name, np.uint8, (size, size, 3))
    rows = graph.reshape(pixels, 0, stem.grid, stem.patch, stem.grid, stem.patch * 3)
    patches = graph.reshape(graph.add("Transpose", rows, perm=[0, 1, 3, 2, 4]), 0, -1, area * 3)
    levels = graph.add("Cast", patches, to=onnx.TensorProto.FLOAT)
    centred = graph.add("Sub", levels, graph.weight("stem.mean", stem.mean.repeat(area)))
    weight = graph.weight("stem.weight", (stem.weight / stem.deviation.repeat(area)).T)
    room_ahead = graph.integers(0, stem.leading_tokens, 0, 0, 0, 0)
    tokens = graph.add("Pad", graph.add("MatMul", centred, weight), room_ahead)
    return graph.add("Add", tokens, graph.weight(f"stem.offsets{size}", stem.offsets))


def _block(
    graph: GraphWriter, tokens: str, name: str, block: Block, class_only: bool
) -> tuple[str, str]:
    """With `class_only`, no other token is carried past the attention weights."""
    width = block.output.in_features
    head_width = width // block.heads
    factors = torch.ones_like(block.qkv.bias)
    factors[:width] = head_width**-0.5
    normed = _norm(graph, tokens, f"{name}.attention_norm", block.attention_norm)
    packed = _scaled_linear(graph, normed, f"{name}.qkv", block.qkv, factors)
    by_head = graph.reshape(packed, 0, 0, 3 * block.heads, head_width)
    query, key, value = graph.split(graph.add("Transpose", by_head, perm=[0, 2, 1, 3]), 3, axis=1)
    likeness = graph.add("MatMul", query, graph.add("Transpose", key, perm=[0, 1, 3, 2]))
    weights = attention = graph.add("Softmax", likeness, axis=-1)
    if class_only:
        weights, tokens = _rows(graph, weights, 0, 1, axis=2), _rows(graph, tokens, 0, 1, axis=1)
    mixed = graph.add("Transpose", graph.add("MatMul", weights, value), perm=[0, 2, 1, 3])
    mixed = graph.reshape(mixed, 0, 0, width)
    change = _scaled_linear(graph, mixed, f"{name}.output", block.output, block.scales[0])
    tokens = graph.add("Add", tokens, change)
    normed = _norm(graph, tokens, f"{name}.mlp_norm", block.mlp_norm)
    hidden = graph.linear(normed, f"{name}.widen", block.widen.weight, block.widen.bias)
    hidden = _activate(graph, hidden, block.activation)
    change = _scaled_linear(graph, hidden, f"{name}.narrow", block.narrow, block.scales[1])
    return graph.add("Add", tokens, change), attention


def _activate(graph: GraphWriter, values: str, activation: str) -> str:
    if activation == "swiglu":
        gate, values = graph.split(values, 2, axis=-1)
        return graph.add("Mul", graph.add("Mul", gate, graph.add("Sigmoid", gate)), values)
    if activation == "quick_gelu":
        steeper = graph.add("Mul", values, graph.weight("quick_gelu", torch.tensor(1.702)))
        return graph.add("Mul", values, graph.add("Sigmoid", steeper))
    return graph.add("Gelu", values, approximate="none" if activation == "gelu" else "tanh")


def _scaled_linear(
    graph: GraphWriter, values: str, name: str, linear: nn.Linear, factors: torch.Tensor
) -> str:
    return graph.linear(values, name, linear.weight * factors[:, None], linear.bias * factors)


def _norm(graph: GraphWriter, values: str, name: str, norm: nn.LayerNorm) -> str:
    gain, bias = graph.weight(f"{name}.gain", norm.weight), graph.weight(f"{name}.bias", norm.bias)
    return graph.add("LayerNormalization", values, gain, bias, epsilon=norm.eps)


def _rows(graph: GraphWriter, values: str, start: int, stop: int, axis: int) -> str:
    return graph.add("Slice", values, *map(graph.integers, (start, stop, axis)))
