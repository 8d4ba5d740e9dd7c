"""A `Vit` and its head as an ONNX graph that is quick to run and takes well to int8.

Constant factors are folded into the weights, and the tokens are carried in a rotated basis
(Ashkboos et al. 2024, QuaRot). That changes no result, but it spreads a ViT's few huge channels
over all, so every normalised token looks like standard normal noise and fits one fixed scale.
"""

from collections.abc import Mapping

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from facevet.learning.deep.classifier import finish_graph
from facevet.learning.deep.vit import Block, Stem, Vit
from facevet.learning.graph import Graph, Value
from facevet.learning.quantising import Spread

_LEAST_GAIN = 0.1


@torch.no_grad()
def vit_graph(vit: Vit, head: nn.Linear) -> onnx.ModelProto:
    """Its `attention` output is that of the first input."""
    graph = Graph()
    towers = [_Tower(graph, vit, stem) for stem in vit.stems]
    parts = [tower.embed(name) for tower, name in zip(towers, vit.input_names, strict=True)]
    embedding = graph.node("Concat", *parts, axis=1, name="embedding")
    count = towers[0].count
    towers[0].attention().reshape(0, -1, count, count, name="attention")
    return finish_graph(embedding, head, attention=(len(vit.blocks), count, count))


@torch.no_grad()
def load_weights(vit: Vit, head: nn.Linear, weights: Mapping[str, np.ndarray]) -> None:
    """The inverse of `vit_graph`: a backbone and a head come to compute what its graph does."""
    stored = {name: torch.tensor(values) for name, values in weights.items()}
    rotation = _rotation(len(vit.last_norm.weight))

    def read(norm: nn.LayerNorm, linear: nn.Linear, factors: Mapping[str, float]) -> None:
        matrix, bias = (
            torch.cat([stored[f"{name}.{part}"] * factor for name, factor in factors.items()], -1)
            for part in ("weight", "bias")
        )
        # The layer makes up for any gain, but would magnify int8's rounding behind a tiny one.
        norm.weight.copy_(norm.weight.abs().clamp(min=_LEAST_GAIN))
        linear.weight.copy_((rotation @ matrix).T / norm.weight)
        linear.bias.copy_(bias - linear.weight @ norm.bias)

    def write(linear: nn.Linear, scale: Tensor, name: str) -> None:
        linear.weight.copy_((stored[f"{name}.weight"] @ rotation.T / scale).T)
        linear.bias.copy_(stored[f"{name}.bias"] @ rotation.T / scale)

    for number, block in enumerate(vit.blocks):
        name, root = f"block{number}", (len(rotation) // block.heads) ** 0.5
        read(block.attention_norm, block.qkv, {f"{name}.q": root, f"{name}.k": 1, f"{name}.v": 1})
        write(block.output, block.scales[0], f"{name}.output")
        read(block.mlp_norm, block.widen, {f"{name}.widen": 1})
        write(block.narrow, block.scales[1], f"{name}.narrow")
    vit.last_norm.weight.copy_((rotation @ stored["last_norm.weight"]).diagonal())
    vit.last_norm.bias.copy_(stored["last_norm.bias"])
    # Where there are probes, the head is the first of them.
    name = "probes" if "probes.weight" in stored else "head"
    weight, bias = stored[f"{name}.weight"].T[:1], stored[f"{name}.bias"][:1]
    if weight.shape == head.weight.shape:  # Else the graph has another kind of embedding.
        head.load_state_dict({"weight": weight, "bias": bias})


def _rotation(width: int) -> Tensor:
    """A random rotation that keeps the all-ones direction, so that it commutes with layer norm."""
    bases = np.random.default_rng(0).normal(size=(2, width, width))
    bases[:, :, 0] = 1
    before, after = np.linalg.qr(bases).Q
    return torch.tensor(before @ after.T, dtype=torch.float32)


class _Tower:
    """The path of one input. Outside attention, all pictures' tokens are rows of one matrix."""

    def __init__(self, graph: Graph, vit: Vit, stem: Stem) -> None:
        self._graph, self._vit, self._stem = graph, vit, stem
        self.count, self._width = stem.offsets.shape
        self._rotation = _rotation(self._width)
        self._attentions: list[Value] = []

    def embed(self, name: str) -> Value:
        vit = self._vit
        tokens = self._tokens(name).reshape(-1, self._width)
        for number, block in enumerate(vit.blocks):
            class_only = block is vit.blocks[-1] and not vit.with_mean
            tokens = self._attend(tokens, f"block{number}", block, class_only)
            tokens = self._transform(tokens, f"block{number}", block)
        pooled = self._normalise(tokens, vit.last_norm)
        if vit.with_mean:
            shares = torch.zeros(2, self.count)
            shares[0, 0], shares[1, self._stem.leading_tokens :] = 1, self._stem.grid**-2
            by_picture = pooled.reshape(-1, self.count, self._width)
            pooled = self._graph.weight(f"pooling{self.count}", shares) @ by_picture
        restored = self._finish_norm(pooled, "last_norm", vit.last_norm, torch.eye(self._width))
        return restored.reshape(-1, vit.width // len(vit.stems))

    def attention(self) -> Value:
        """The mean over heads is a product: ONNX Runtime's ReduceMean is several times slower."""
        heads = self._vit.blocks[0].heads
        shares = self._graph.weight("head_shares", torch.full((1, heads), 1 / heads))
        means = [shares @ weights.reshape(0, heads, -1) for weights in self._attentions]
        return self._graph.node("Concat", *means, axis=1)

    def _tokens(self, name: str) -> Value:
        graph, stem, norm = self._graph, self._stem, self._vit.first_norm
        size, area = stem.grid * stem.patch, stem.patch**2
        pixels = graph.input(name, np.uint8, (stem.input_size, stem.input_size, 3))
        if stem.input_size != size:
            shape = pixels.apply("Shape", end=1).apply("Concat", [size, size, 3], axis=0)
            absent = Value(graph, "")
            pixels = pixels.astype(np.float32).apply("Resize", absent, absent, shape, mode="linear")
        rows = pixels.reshape(0, stem.grid, stem.patch, stem.grid, stem.patch * 3)
        patches = rows.transpose(0, 1, 3, 2, 4).reshape(0, -1, area * 3)
        centred = patches.astype(np.float32) - graph.weight("stem.mean", stem.mean.repeat(area))
        matrix = (stem.weight / stem.deviation.repeat(area)).T @ self._rotation
        tokens = centred @ graph.weight("stem.weight", matrix)
        tokens = tokens.apply("Pad", [0, stem.leading_tokens, 0, 0, 0, 0])
        tokens += graph.weight(f"stem.offsets{size}", stem.offsets @ self._rotation)
        if norm is None:
            return tokens
        return self._finish_norm(self._normalise(tokens, norm), "first_norm", norm, self._rotation)

    def _attend(self, tokens: Value, name: str, block: Block, class_only: bool) -> Value:
        """With `class_only`, no other token is carried past the attention weights."""
        head_width = self._width // block.heads
        normalised = self._normalise(tokens, block.attention_norm)
        matrices, biases = self._reading(block.attention_norm, block.qkv)

        def project(part: int, factor: float, order: list[int]) -> Value:
            matrix, bias = matrices.chunk(3, 1)[part] * factor, biases.chunk(3)[part] * factor
            rows = normalised.linear(f"{name}.{'qkv'[part]}", matrix, bias, Spread.NORMAL)
            return rows.reshape(-1, self.count, block.heads, head_width).transpose(*order)

        query, key = project(0, head_width**-0.5, [0, 2, 1, 3]), project(1, 1, [0, 2, 3, 1])
        weights = (query @ key).apply("Softmax", axis=-1)
        self._attentions.append(weights)
        if class_only:
            weights = weights.part(0, 1, axis=2)
            tokens = tokens.reshape(-1, self.count * self._width).part(0, self._width, axis=1)
        mixed = weights @ project(2, 1, [0, 2, 1, 3])
        mixed = mixed.transpose(0, 2, 1, 3).reshape(-1, self._width)
        writing = self._writing(block.output, block.scales[0])
        return tokens + mixed.linear(f"{name}.output", *writing, Spread.ANY)

    def _transform(self, tokens: Value, name: str, block: Block) -> Value:
        normalised = self._normalise(tokens, block.mlp_norm)
        reading = self._reading(block.mlp_norm, block.widen)
        hidden = normalised.linear(f"{name}.widen", *reading, Spread.NORMAL)
        hidden, spread = _activate(hidden, block.activation, len(block.widen.bias))
        writing = self._writing(block.narrow, block.scales[1])
        return tokens + hidden.linear(f"{name}.narrow", *writing, spread)

    def _normalise(self, tokens: Value, norm: nn.LayerNorm) -> Value:
        """A layer norm without its gain and bias, which the next layer applies."""
        ones = self._graph.weight("ones", torch.ones(self._width))
        return tokens.apply("LayerNormalization", ones, epsilon=norm.eps)

    def _reading(self, norm: nn.LayerNorm, linear: nn.Linear) -> tuple[Tensor, Tensor]:
        """The matrix and bias that undo the rotation, finish the norm and apply the layer."""
        matrix = self._rotation.T @ (linear.weight * norm.weight).T
        return matrix, linear.bias + linear.weight @ norm.bias

    def _writing(self, linear: nn.Linear, scale: Tensor) -> tuple[Tensor, Tensor]:
        """The matrix and bias that apply the layer, scale its result and rotate it."""
        return (linear.weight.T * scale) @ self._rotation, (linear.bias * scale) @ self._rotation

    def _finish_norm(self, values: Value, name: str, norm: nn.LayerNorm, basis: Tensor) -> Value:
        """Apply a norm's gain and bias, in float, and give the result in `basis`."""
        return values.linear(name, (self._rotation.T * norm.weight) @ basis, norm.bias @ basis)


def _activate(values: Value, activation: str, width: int) -> tuple[Value, Spread]:
    if activation == "swiglu":
        gate, values = values.part(0, width // 2, axis=1), values.part(width // 2, width, axis=1)
        return gate * gate.apply("Sigmoid") * values, Spread.ANY
    if activation == "quick_gelu":
        steeper = values * values.graph.weight("quick_gelu", 1.702)
        return values * steeper.apply("Sigmoid"), Spread.RECTIFIED
    approximate = "none" if activation == "gelu" else "tanh"
    return values.apply("Gelu", approximate=approximate), Spread.RECTIFIED
