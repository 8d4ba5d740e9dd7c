"""The linear head of a model file, which turns an embedding into the score's logit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx
from onnx import numpy_helper

from facevet.core.errors import ModelError
from facevet.metrics.curves import Floats
from facevet.pipeline.model import Model

_WEIGHT, _BIAS = "head.weight", "head.bias"


@dataclass(frozen=True)
class Head:
    weight: Floats
    bias: float

    @classmethod
    def of(cls, model: Model, graph: onnx.ModelProto) -> Self:
        tensors = _head_tensors(graph)
        if "embedding" not in model.outputs or len(tensors) < 2:
            raise ModelError(
                f"{model.origin} ({model.card.method}) has no embedding and head to adapt. "
                "Use `facevet calibrate`, or `facevet train` with your data added."
            )
        weight, bias = (numpy_helper.to_array(tensors[name]) for name in (_WEIGHT, _BIAS))
        return cls(weight.astype(np.float64).ravel(), bias.item())

    def logits(self, embeddings: Floats) -> Floats:
        return embeddings @ self.weight + self.bias

    def write_into(self, graph: onnx.ModelProto) -> None:
        for name, tensor in _head_tensors(graph).items():
            values = np.asarray(self.weight if name == _WEIGHT else self.bias, np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values.reshape(tensor.dims), name))


def _head_tensors(graph: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    return {one.name: one for one in graph.graph.initializer if one.name in (_WEIGHT, _BIAS)}
