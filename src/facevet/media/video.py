"""Decoding chosen frames of a video, and as few others as its compression allows."""

from collections import deque
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from facevet.core.errors import MediaError
from facevet.core.types import Pixels
from facevet.media import limits
from facevet.media.clips import Frame
from facevet.media.colour import HLG, PQ, tone_map
from facevet.media.containers import damaged, open_video, read_timeline

_MOST_SECONDS_LOST = 1.0
# In HEVC, a higher temporal layer may depend on a frame that is marked as no reference.
_SKIPPING_DECODERS = ("h264", "mpeg2video", "mpeg4")


class Video:
    is_video = True

    def __init__(self, file: BinaryIO, threads: int = 1) -> None:
        self._file = file
        self._threads = threads
        self._timeline = read_timeline(file)
        self.times: Sequence[float] = self._timeline.times.data
        self.end = self._timeline.end

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        """Where a packet holds no picture of its own, the next picture stands in for it."""
        waiting = deque(indices)
        reformatter = VideoReformatter()
        for frame, pixel_shape in self._decode(frozenset(indices)):
            if frame.pts is None or not waiting or frame.pts < waiting[0]:
                continue
            while waiting and waiting[0] <= frame.pts:
                index = waiting.popleft()
            if frame.is_corrupt:  # Its gaps are filled from earlier frames.
                raise damaged(f"the frame at {self.times[index]:.1f} s is incomplete")
            yield Frame.of(_upright(frame, pixel_shape, reformatter), index, self.times[index])
            if not waiting:
                return
        if waiting and (
            len(waiting) == len(indices)
            or self.times[-1] - self.times[waiting[0]] > _MOST_SECONDS_LOST
        ):
            raise damaged(f"nothing decodes after {self.times[waiting[0]]:.1f} s")

    def _decode(self, wanted: frozenset[int]) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        """Frames whose `pts` is their index, each with the shape of its pixels."""
        with open_video(self._file) as (container, stream):
            decoder = stream.codec_context
            decoder.options = {"max_pixels": str(limits.MAX_FRAME_PIXELS)}
            decoder.thread_type, decoder.thread_count = "AUTO", self._threads
            pixel_shape = stream.sample_aspect_ratio or Fraction(1)
            packets = (packet for packet in container.demux(stream) if packet.size)
            for packet, index in zip(packets, self._timeline.shown_as.tolist(), strict=False):
                if index not in wanted and self._timeline.all_keyframes:
                    continue
                packet.pts = index
                if decoder.name in _SKIPPING_DECODERS:
                    decoder.skip_frame = "DEFAULT" if index in wanted else "NONREF"
                yield from ((frame, pixel_shape) for frame in decoder.decode(packet))
            yield from ((frame, pixel_shape) for frame in decoder.decode(None))


def _rgb_pixels(frame: av.VideoFrame, reformatter: VideoReformatter) -> Pixels:
    is_hdr = frame.color_trc in (PQ, HLG)
    layout = "rgb48le" if is_hdr else "rgb24"
    try:
        rgb = reformatter.reformat(
            frame, format=layout, src_color_range=frame.color_range, threads=1
        )
    except (av.FFmpegError, OSError, ValueError) as error:
        raise MediaError(
            f"Its colours can't be converted ({error}). Export it as BT.709 video."
        ) from error
    signal: np.ndarray = rgb.to_ndarray()
    return tone_map(signal, frame.color_trc) if is_hdr else signal


def _upright(frame: av.VideoFrame, pixel_shape: Fraction, reformatter: VideoReformatter) -> Pixels:
    """The frame as a player shows it."""
    pixels = _rgb_pixels(frame, reformatter)
    if pixel_shape != 1:
        width = max(round(frame.width * pixel_shape), 1)
        limits.refuse_oversize(width, frame.height, limits.MAX_FRAME_PIXELS)
        pixels = cv2.resize(pixels, (width, frame.height), interpolation=cv2.INTER_CUBIC)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return np.ascontiguousarray(pixels)
    # It shows the point (x, y) at (ax + cy, bx + dy), which covers mirroring too.
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = cv2.transpose(pixels), c, b
    for axis, sign in enumerate((d, a)):
        if sign < 0:
            pixels = cv2.flip(pixels, axis)
    return np.ascontiguousarray(pixels)
