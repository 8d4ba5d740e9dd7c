"""YuNet as an ONNX graph for a picture of any size that 32 divides."""

import numpy as np

from facevet.core.protobuf import message
from facevet.faces.yunet.weights import HEADS, Convolution

STRIDES = (8, 16, 32)
_FLOAT, _UINT8 = 1, 2
_UNITS_IN_BLOCKS = (4, 2, 2, 2)
_Attribute = int | str | tuple[int, ...]


def build_graph(layers: list[Convolution]) -> bytes:
    """From `pixels` (uint8, 1 x 3 x height x width, RGB) to one map for each of `STRIDES`, whose
    16 channels are those of `HEADS`."""
    graph = _Graph()
    stem = layers[0]._replace(weight=layers[0].weight[:, ::-1])  # It was trained on BGR.
    units = iter(zip(layers[1::2], layers[2::2], strict=True))

    features = graph.convolve(graph.add("Cast", "pixels", to=_FLOAT), stem, strides=(2, 2))
    features = graph.add("Relu", graph.unit(graph.add("Relu", features), *next(units)))
    blocks = []
    for count in _UNITS_IN_BLOCKS:
        features = graph.add("MaxPool", features, kernel_shape=(2, 2), strides=(2, 2))
        for _ in range(count):
            features = graph.add("Relu", graph.unit(features, *next(units)))
        blocks.append(features)

    double = graph.constant(np.array([1, 1, 2, 2]))
    levels: list[str] = []
    for features in reversed(blocks[1:]):
        if levels:
            coarser = graph.add(
                "Resize", levels[0], "", double,
                coordinate_transformation_mode="asymmetric", nearest_mode="floor",
            )  # fmt: skip
            features = graph.add("Add", features, coarser)
        levels.insert(0, graph.add("Relu", graph.unit(features, *next(units))))

    heads = list(units)
    outputs = []
    for level, features in enumerate(levels):
        # Side by side, a level's four heads run as one.
        pointwise, depthwise = zip(*heads[level :: len(heads) // len(HEADS)], strict=True)
        outputs.append(graph.unit(features, _stacked(pointwise), _stacked(depthwise)))
    return graph.serialise(outputs)


def _stacked(layers: tuple[Convolution, ...]) -> Convolution:
    return Convolution(*(np.concatenate(part) for part in zip(*layers, strict=True)))


class _Graph:
    """The field numbers are those of onnx.proto."""

    def __init__(self) -> None:
        self._fields: list[tuple[int, bytes]] = []

    def constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self._fields)}"
        shape = ((1, length) for length in values.shape)
        content = values.astype("<f4").tobytes()
        self._fields.append((5, message(*shape, (2, _FLOAT), (8, name), (9, content))))
        return name

    def add(self, operator: str, *inputs: str, **attributes: _Attribute) -> str:
        output = f"node{len(self._fields)}"
        settings = ((5, _attribute(name, value)) for name, value in attributes.items())
        node = message(*((1, name) for name in inputs), (2, output), (4, operator), *settings)
        self._fields.append((1, node))
        return output

    def convolve(self, features: str, layer: Convolution, **attributes: _Attribute) -> str:
        pads = (layer.weight.shape[-1] // 2,) * 4
        return self.add("Conv", features, *map(self.constant, layer), pads=pads, **attributes)

    def unit(self, features: str, pointwise: Convolution, depthwise: Convolution) -> str:
        mixed = self.convolve(features, pointwise)
        return self.convolve(mixed, depthwise, group=len(depthwise.bias))

    def serialise(self, outputs: list[str]) -> bytes:
        graph = message(
            *self._fields,
            (2, "yunet"),
            (11, _value_info("pixels", _UINT8, 1, 3, "height", "width")),
            *((12, _value_info(output, _FLOAT)) for output in outputs),
        )
        return message((1, 8), (7, graph), (8, message((2, 13))))  # IR version 8, opset 13.


def _attribute(name: str, value: _Attribute) -> bytes:
    if isinstance(value, tuple):
        return message((1, name), *((8, number) for number in value), (20, 7))
    field, kind = (3, 2) if isinstance(value, int) else (4, 3)
    return message((1, name), (field, value), (20, kind))


def _value_info(name: str, element: int, *shape: int | str) -> bytes:
    lengths = message(*((1, message((1 if isinstance(n, int) else 2, n))) for n in shape))
    tensor = message((1, element), (2, lengths)) if shape else message((1, element))
    return message((1, name), (2, message((1, tensor))))
