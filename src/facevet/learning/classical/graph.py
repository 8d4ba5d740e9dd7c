"""Writing an ONNX graph as arithmetic.

Inputs and outputs are float32, but sums run in float64 as they do in the learner. In float32 a
scaled feature lands on the other side of a tree's split now and then, and a kernel's large terms
no longer cancel.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSETS = {"": 15, "ai.onnx.ml": 1}
_IR_VERSION = 8


@dataclass
class Graph:
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[TensorProto] = field(default_factory=list)

    def node(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        inputs = [(x if isinstance(x, Value) else self.constant(x)).name for x in operands]
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return Value(self, name)

    def constant(self, values: Any) -> Value:
        """A float32 array is stored as it is, to halve the file, and widened on loading."""
        array = np.asarray(values)
        stored = Value(self, f"constant_{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(array, stored.name))
        return stored.as_float64() if array.dtype == np.float32 else stored

    def inline(self, model: onnx.ModelProto, operand: Value, output: str) -> Value:
        """One output of another exporter's model, applied to `operand`."""
        inner = onnx.compose.add_prefix_graph(model.graph, "inner_")
        self.nodes.append(helper.make_node("Identity", [operand.name], [inner.input[0].name]))
        self.nodes.extend(inner.node)
        self.constants.extend(inner.initializer)
        return Value(self, f"inner_{output}")

    def finish(self, graph_input: onnx.ValueInfoProto, score: Value) -> onnx.ModelProto:
        flat = score.as_float32().apply("Reshape", [-1])
        nodes = [*self.nodes, helper.make_node("Identity", [flat.name], ["score"])]
        output = helper.make_tensor_value_info("score", TensorProto.FLOAT, ["batch"])
        return helper.make_model(
            helper.make_graph(nodes, "classical", [graph_input], [output], self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=_IR_VERSION,
        )


@dataclass(frozen=True)
class Value:
    """A tensor of a graph. Its operators add nodes, and take arrays and floats on the right."""

    graph: Graph
    name: str

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        return self.graph.node(operator, self, *operands, **attributes)

    def as_float32(self) -> Value:
        return self.apply("Cast", to=TensorProto.FLOAT)

    def as_float64(self) -> Value:
        return self.apply("Cast", to=TensorProto.DOUBLE)

    def columns(self, indices: Any) -> Value:
        return self.apply("Gather", np.asarray(indices, np.int64), axis=1)

    def squared_length(self, keepdims: bool = True) -> Value:
        return self.apply("ReduceSumSquare", axes=[-1], keepdims=keepdims)

    def __add__(self, other: Any) -> Value:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> Value:
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> Value:
        return self.apply("MatMul", other)
