"""Whether a video file ends before its own structure says that it should.

FFmpeg reads such a file as far as it goes and reports a clean end. Durations are a poor guide:
a browser's recording states none, and a screen recording may hold its last frame for minutes.
"""

import io
import struct
from collections.abc import Callable
from typing import BinaryIO

_SEGMENT = b"\x18\x53\x80\x67"
_TRANSPORT_PACKET_SIZES = (188, 192, 204)


def _boxes_overrun(file: BinaryIO, size: int) -> bool:
    """MP4 and MOV. Phones append data of their own, so only the boxes of a video count."""
    position = 0
    while position + 8 <= size:
        file.seek(position)
        length, kind = struct.unpack(">I4s", file.read(8))
        if length == 1:
            length = int.from_bytes(file.read(8))
        if length < 8:
            return False
        position += length
        if position > size and kind in (b"mdat", b"moof", b"moov"):
            return True
    return False


def _chunks_overrun(file: BinaryIO, size: int) -> bool:
    """AVI. One that was written to a pipe states no length."""
    position = 0
    while position + 8 <= size:
        file.seek(position)
        kind, length = struct.unpack("<4sI", file.read(8))
        if kind != b"RIFF" or length in (0, 0xFFFFFFFF):
            return False
        position += 8 + length + length % 2
    return position > size + 1


def _elements_overrun(file: BinaryIO, size: int) -> bool:
    """Matroska and WebM. A recorder leaves lengths open, and then the children are walked."""
    position, end = 0, size
    while position < end:
        file.seek(position)
        name, coded = _read_coded(file), _read_coded(file)
        if not name or not coded:
            return True
        unknown = (1 << 7 * len(coded)) - 1
        length = int.from_bytes(coded) & unknown
        position = file.tell()
        if length == unknown:
            continue
        if position + length > size:
            return True
        if name == _SEGMENT:
            end = position + length if length else size
        else:
            position += length
    return False


def _read_coded(file: BinaryIO) -> bytes:
    """An EBML number, whose leading zeros give its length. Empty if it is cut or invalid."""
    first = file.read(1)
    length = 9 - int.from_bytes(first).bit_length()
    coded = first + file.read(length - 1)
    return coded if len(coded) == length <= 8 else b""


def _ends_within_a_packet(_: BinaryIO, size: int) -> bool:
    return all(size % packet for packet in _TRANSPORT_PACKET_SIZES)


_TESTS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "mov": _boxes_overrun,
    "avi": _chunks_overrun,
    "matroska": _elements_overrun,
    "mpegts": _ends_within_a_packet,
}


def is_cut_short(file: BinaryIO, format_name: str, seconds_missing: float) -> bool:
    """`seconds_missing`, of the stated duration, decides for the rarer formats, and for a file
    that ends in zeros, as an unfinished download does."""
    size = file.seek(0, io.SEEK_END)
    file.seek(max(size - 256, 0))
    ends_in_zeros = not any(file.read())
    overruns = _TESTS.get(format_name.partition(",")[0])
    if seconds_missing > 0.5 and (overruns is None or ends_in_zeros):
        return True
    return overruns is not None and overruns(file, size)
