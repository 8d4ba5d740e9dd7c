"""A model's graph with its int8 weights left where they are, in its file or in its bytes.

Given the whole model, ONNX Runtime would first copy all of it, which takes a third of its time to
start, and as much memory again.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facevet.core.protobuf import MODEL_METADATA, TENSOR_EXTERNAL_DATA, message, read_fields

# The numbers of onnx.proto.
_GRAPH, _INITIALISER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA, _DATA_LOCATION = 1, 2, 8, 9, 14
_INT8, _EXTERNAL = 3, 1
_LEAST_BYTES = 2**16


def graph_in_place(
    content: memoryview, file_name: str
) -> tuple[bytes, dict[str, NDArray[np.int8]]]:
    """The graph, whose external data is that file, and views of the same weights by their names.

    Only int8 may lie at any offset.
    """
    views = {}

    def referred_to(tensor: memoryview) -> memoryview | bytes:
        if len(tensor) < _LEAST_BYTES:
            return tensor
        fields = read_fields(tensor)
        if fields[_DATA_TYPE] != [_INT8] or _RAW_DATA not in fields:
            return tensor
        [name], [weights] = fields[_NAME], fields.pop(_RAW_DATA)
        views[str(name, "utf-8")] = np.frombuffer(weights, np.int8).reshape(fields[_DIMS])
        offset = _address(weights) - _address(content)
        place = {"location": file_name, "offset": offset, "length": len(weights)}
        entries = [message((1, key), (2, str(value))) for key, value in place.items()]
        return _encoded(fields | {TENSOR_EXTERNAL_DATA: entries, _DATA_LOCATION: [_EXTERNAL]})

    model = read_fields(content)
    [graph] = map(read_fields, model[_GRAPH])
    graph[_INITIALISER] = list(map(referred_to, graph[_INITIALISER]))
    return _encoded(model | {_GRAPH: [_encoded(graph)], MODEL_METADATA: []}), views


def _address(view: memoryview) -> int:
    return np.frombuffer(view, np.uint8).ctypes.data


def _encoded(fields: Mapping[int, Sequence[Any]]) -> bytes:
    return message(*((number, value) for number, values in fields.items() for value in values))
