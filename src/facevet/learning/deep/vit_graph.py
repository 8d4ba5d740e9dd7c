"""A `Vit` and its head as an ONNX graph that is quick to run and takes well to int8.

Constant factors are folded into the weights, and the tokens are carried in a rotated basis
(Ashkboos et al. 2024, QuaRot). That changes no result, but it spreads a ViT's few huge channels
over all, so every normalised token looks like standard normal noise and fits one fixed scale.
"""

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from facevet.learning.deep.graphs import GraphWriter
from facevet.learning.deep.vit import Block, Stem, Vit
from facevet.learning.quantising import Spread


@torch.no_grad()
def vit_graph(vit: Vit, head: nn.Linear) -> onnx.ModelProto:
    """Its `attention` output is that of the first input."""
    graph = GraphWriter()
    towers = [_Tower(graph, vit, stem) for stem in vit.stems]
    parts = [tower.embed(name) for tower, name in zip(towers, vit.input_names, strict=True)]
    graph.add("Concat", *parts, axis=1, name="embedding")
    count = towers[0].count
    graph.reshape(towers[0].attention(), 0, -1, count, count, name="attention")
    return graph.finish(head, {"attention": (len(vit.blocks), count, count)})


def _rotation(width: int) -> Tensor:
    """A random rotation that keeps the all-ones direction, so that it commutes with layer norm."""
    bases = np.random.default_rng(0).normal(size=(2, width, width))
    bases[:, :, 0] = 1
    before, after = np.linalg.qr(bases).Q
    return torch.tensor(before @ after.T, dtype=torch.float32)


class _Tower:
    """The path of one input. Outside attention, all pictures' tokens are rows of one matrix."""

    def __init__(self, graph: GraphWriter, vit: Vit, stem: Stem) -> None:
        self._graph, self._vit, self._stem = graph, vit, stem
        self.count, self._width = stem.offsets.shape
        self._rotation = _rotation(self._width)
        self._attentions: list[str] = []

    def embed(self, name: str) -> str:
        graph, vit = self._graph, self._vit
        tokens = graph.reshape(self._tokens(name), -1, self._width)
        for number, block in enumerate(vit.blocks):
            class_only = block is vit.blocks[-1] and not vit.with_mean
            tokens = self._attend(tokens, f"block{number}", block, class_only)
            tokens = self._transform(tokens, f"block{number}", block)
        pooled = self._normalise(tokens, vit.last_norm)
        if vit.with_mean:
            shares = torch.zeros(2, self.count)
            shares[0, 0], shares[1, self._stem.leading_tokens :] = 1, self._stem.grid**-2
            by_picture = graph.reshape(pooled, -1, self.count, self._width)
            pooled = graph.add("MatMul", graph.weight(f"pooling{self.count}", shares), by_picture)
        restored = self._finish_norm(pooled, "last_norm", vit.last_norm, torch.eye(self._width))
        return graph.reshape(restored, -1, vit.width // len(vit.stems))

    def attention(self) -> str:
        """The mean over heads is a product: ONNX Runtime's ReduceMean is several times slower."""
        graph, heads = self._graph, self._vit.blocks[0].heads
        shares = graph.weight("head_shares", torch.full((1, heads), 1 / heads))
        flat = (graph.reshape(weights, 0, heads, -1) for weights in self._attentions)
        return graph.add("Concat", *(graph.add("MatMul", shares, each) for each in flat), axis=1)

    def _tokens(self, name: str) -> str:
        graph, stem, norm = self._graph, self._stem, self._vit.first_norm
        size, area = stem.grid * stem.patch, stem.patch**2
        pixels = graph.input(name, np.uint8, (size, size, 3))
        rows = graph.reshape(pixels, 0, stem.grid, stem.patch, stem.grid, stem.patch * 3)
        patches = graph.reshape(graph.add("Transpose", rows, perm=[0, 1, 3, 2, 4]), 0, -1, area * 3)
        levels = graph.add("Cast", patches, to=onnx.TensorProto.FLOAT)
        centred = graph.add("Sub", levels, graph.weight("stem.mean", stem.mean.repeat(area)))
        matrix = (stem.weight / stem.deviation.repeat(area)).T @ self._rotation
        tokens = graph.add("MatMul", centred, graph.weight("stem.weight", matrix))
        tokens = graph.add("Pad", tokens, graph.integers(0, stem.leading_tokens, 0, 0, 0, 0))
        offsets = graph.weight(f"stem.offsets{size}", stem.offsets @ self._rotation)
        tokens = graph.add("Add", tokens, offsets)
        if norm is None:
            return tokens
        normalised = self._normalise(tokens, norm)
        return self._finish_norm(normalised, "first_norm", norm, self._rotation)

    def _attend(self, tokens: str, name: str, block: Block, class_only: bool) -> str:
        """With `class_only`, no other token is carried past the attention weights."""
        graph, head_width = self._graph, self._width // block.heads
        normalised = self._normalise(tokens, block.attention_norm)
        matrices, biases = self._reading(block.attention_norm, block.qkv)

        def project(part: int, factor: float, order: list[int]) -> str:
            matrix, bias = matrices.chunk(3, 1)[part] * factor, biases.chunk(3)[part] * factor
            rows = graph.linear(normalised, f"{name}.{'qkv'[part]}", matrix, bias, Spread.NORMAL)
            by_head = graph.reshape(rows, -1, self.count, block.heads, head_width)
            return graph.add("Transpose", by_head, perm=order)

        query, key = project(0, head_width**-0.5, [0, 2, 1, 3]), project(1, 1, [0, 2, 3, 1])
        weights = graph.add("Softmax", graph.add("MatMul", query, key), axis=-1)
        self._attentions.append(weights)
        if class_only:
            weights = graph.add("Slice", weights, *map(graph.integers, (0, 1, 2)))
            by_picture = graph.reshape(tokens, -1, self.count * self._width)
            tokens = graph.add("Slice", by_picture, *map(graph.integers, (0, self._width, 1)))
        mixed = graph.add("MatMul", weights, project(2, 1, [0, 2, 1, 3]))
        mixed = graph.reshape(graph.add("Transpose", mixed, perm=[0, 2, 1, 3]), -1, self._width)
        writing = self._writing(block.output, block.scales[0])
        return graph.add("Add", tokens, graph.linear(mixed, f"{name}.output", *writing, Spread.ANY))

    def _transform(self, tokens: str, name: str, block: Block) -> str:
        graph = self._graph
        normalised = self._normalise(tokens, block.mlp_norm)
        reading = self._reading(block.mlp_norm, block.widen)
        hidden = graph.linear(normalised, f"{name}.widen", *reading, Spread.NORMAL)
        hidden, spread = _activate(graph, hidden, block.activation)
        writing = self._writing(block.narrow, block.scales[1])
        return graph.add("Add", tokens, graph.linear(hidden, f"{name}.narrow", *writing, spread))

    def _normalise(self, tokens: str, norm: nn.LayerNorm) -> str:
        """A layer norm without its gain and bias, which the next layer applies."""
        ones = self._graph.weight("ones", torch.ones(self._width))
        return self._graph.add("LayerNormalization", tokens, ones, epsilon=norm.eps)

    def _reading(self, norm: nn.LayerNorm, linear: nn.Linear) -> tuple[Tensor, Tensor]:
        """The matrix and bias that undo the rotation, finish the norm and apply the layer."""
        matrix = self._rotation.T @ (linear.weight * norm.weight).T
        return matrix, linear.bias + linear.weight @ norm.bias

    def _writing(self, linear: nn.Linear, scale: Tensor) -> tuple[Tensor, Tensor]:
        """The matrix and bias that apply the layer, scale its result and rotate it."""
        return (linear.weight.T * scale) @ self._rotation, (linear.bias * scale) @ self._rotation

    def _finish_norm(self, values: str, name: str, norm: nn.LayerNorm, basis: Tensor) -> str:
        """Apply a norm's gain and bias, in float, and give the result in `basis`."""
        graph = self._graph
        matrix = graph.weight(f"{name}.weight", (self._rotation.T * norm.weight) @ basis)
        bias = graph.weight(f"{name}.bias", norm.bias @ basis)
        return graph.add("Add", graph.add("MatMul", values, matrix), bias)


def _activate(graph: GraphWriter, values: str, activation: str) -> tuple[str, Spread]:
    if activation == "swiglu":
        gate, values = graph.split(values, 2, axis=-1)
        gate = graph.add("Mul", gate, graph.add("Sigmoid", gate))
        return graph.add("Mul", gate, values), Spread.ANY
    if activation == "quick_gelu":
        steeper = graph.add("Mul", values, graph.weight("quick_gelu", torch.tensor(1.702)))
        return graph.add("Mul", values, graph.add("Sigmoid", steeper)), Spread.RECTIFIED
    approximate = "none" if activation == "gelu" else "tanh"
    return graph.add("Gelu", values, approximate=approximate), Spread.RECTIFIED
