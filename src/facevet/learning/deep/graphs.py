"""Writing a network out as an ONNX graph, node by node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import Tensor, nn

from facevet.learning.quantising import Spread

_OPSET, _IR_VERSION = 20, 9


class GraphWriter:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._constants: dict[str, onnx.TensorProto] = {}

    def input(self, name: str, dtype: Any, shape: Sequence[int]) -> str:
        self._inputs.append(_described(name, dtype, shape))
        return name

    def weight(self, name: str, values: Tensor) -> str:
        """A float32 constant. A name is stored once, however often it is used."""
        if name not in self._constants:
            array = values.detach().float().cpu().numpy()
            self._constants[name] = numpy_helper.from_array(array, name)
        return name

    def integers(self, *values: int) -> str:
        name = f"integers{list(values)}"
        self._constants[name] = numpy_helper.from_array(np.array(values, np.int64), name)
        return name

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def split(self, value: str, parts: int, axis: int) -> list[str]:
        names = [f"Split_{len(self._nodes)}.{part}" for part in range(parts)]
        self._nodes.append(helper.make_node("Split", [value], names, axis=axis, num_outputs=parts))
        return names

    def reshape(self, value: str, *shape: int, name: str = "") -> str:
        return self.add("Reshape", value, self.integers(*shape), name=name)

    def linear(self, rows: str, name: str, matrix: Tensor, bias: Tensor, spread: Spread) -> str:
        """rows x matrix + bias, as a layer that may be quantised."""
        weights = self.weight(f"{name}.weight", matrix), self.weight(f"{name}.bias", bias)
        return self.add("Gemm", rows, *weights, doc_string=spread.value)

    def finish(self, head: nn.Linear, outputs: Mapping[str, Sequence[int]]) -> onnx.ModelProto:
        """Score the value named `embedding`. `outputs` has the shapes of any further outputs."""
        product = self.add("MatMul", "embedding", self.weight("head.weight", head.weight.T))
        logit = self.add("Add", product, self.weight("head.bias", head.bias))
        self.reshape(self.add("Sigmoid", logit), -1, name="score")
        shapes = {"score": (), "embedding": (head.in_features,), **outputs}
        described = [_described(name, np.float32, shape) for name, shape in shapes.items()]
        constants = list(self._constants.values())
        graph = helper.make_graph(self._nodes, "facevet", self._inputs, described, constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _described(name: str, dtype: Any, shape: Sequence[int]) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, ["N", *shape])
