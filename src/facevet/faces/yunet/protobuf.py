"""Just enough of the protobuf wire format to do without the `onnx` package, which is large and
slow to import."""

import io
from collections import defaultdict
from typing import Any


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Encode (field number, value) pairs. A nested message is its bytes."""
    encoded = []
    for number, value in fields:
        if isinstance(value, int):
            encoded += [_varint(number << 3), _varint(value)]
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += [_varint(number << 3 | 2), _varint(len(content)), content]
    return b"".join(encoded)


def read_fields(content: bytes) -> dict[int, list[Any]]:
    """The values of each field number, for a trusted message of integers and byte strings."""
    fields: dict[int, list[Any]] = defaultdict(list)
    stream = io.BytesIO(content)
    while stream.tell() < len(content):
        key, value = _read_varint(stream), _read_varint(stream)
        fields[key >> 3].append(stream.read(value) if key & 7 == 2 else value)
    return fields


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _read_varint(stream: io.BytesIO) -> int:
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7
