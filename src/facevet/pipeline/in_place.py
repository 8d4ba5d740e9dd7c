"""A model's graph with its int8 weights left in the file, where ONNX Runtime maps them.

Given the file itself, it would first copy them all, which takes a third of its time to start.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facevet.core.protobuf import MODEL_METADATA, TENSOR_EXTERNAL_DATA, message, read_fields
from facevet.pipeline.digests import viewed

# The numbers of onnx.proto.
_GRAPH, _INITIALISER = 7, 5
_DATA_TYPE, _RAW_DATA, _DATA_LOCATION = 2, 9, 14
_INT8, _EXTERNAL = 3, 1
_LEAST_BYTES = 2**16


def graph_in_place(file: Path) -> bytes:
    """Its external data is `file`, by its name alone. Only int8 may lie at any offset."""
    content = viewed(file)

    def referred_to(tensor: memoryview) -> memoryview | bytes:
        if len(tensor) < _LEAST_BYTES or (fields := read_fields(tensor))[_DATA_TYPE] != [_INT8]:
            return tensor
        [weights] = fields.pop(_RAW_DATA)
        offset = _address(weights) - _address(content)
        place = {"location": file.name, "offset": offset, "length": len(weights)}
        entries = [message((1, key), (2, str(value))) for key, value in place.items()]
        return _encoded(fields | {TENSOR_EXTERNAL_DATA: entries, _DATA_LOCATION: [_EXTERNAL]})

    model = read_fields(content)
    [graph] = map(read_fields, model[_GRAPH])
    graph[_INITIALISER] = list(map(referred_to, graph[_INITIALISER]))
    return _encoded(model | {_GRAPH: [_encoded(graph)], MODEL_METADATA: []})


def _address(view: memoryview) -> int:
    return np.frombuffer(view, np.uint8).ctypes.data


def _encoded(fields: Mapping[int, Sequence[Any]]) -> bytes:
    return message(*((number, value) for number, values in fields.items() for value in values))
