"""Opening a video file, and finding the times of its frames without decoding any."""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream
from numpy.typing import NDArray

from facevet.core.errors import MediaError
from facevet.media import limits
from facevet.media.truncation import is_cut_short

# No playlist is among these formats, and no protocol is allowed: a file can't name another.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg",
    "protocol_whitelist": "none",
    "max_pixels": str(limits.MAX_FRAME_PIXELS),
}
_REPAIR = "Get the whole file, or keep what can be read with `ffmpeg -i IN OUT.mp4`."


@dataclass(frozen=True)
class Timeline:
    times: NDArray[np.float64]
    """Of each frame, in the order shown."""
    end: float
    shown_as: NDArray[np.int64]
    """For each packet in the file's order, the index of its frame, or -1 if it is not shown."""
    all_keyframes: bool


@contextmanager
def open_video(file: BinaryIO) -> Iterator[tuple[InputContainer, VideoStream]]:
    file.seek(0)
    try:
        container = av.open(_Nameless(file), "r", options=_OPTIONS, metadata_errors="ignore")
    except (av.FFmpegError, OSError) as error:
        raise MediaError(
            "It is not a photo or video in a format that facevet reads, or it is truncated."
        ) from error
    with container:
        # An album's cover counts as a video stream.
        streams = [
            s for s in container.streams.video if Disposition.attached_pic not in s.disposition
        ]
        if not streams and not container.streams.audio:
            raise damaged("it has no frames")
        if not streams:
            raise MediaError("It holds sound, but no pictures.")
        best = container.streams.best("video")
        stream = next((s for s in streams if s is best), streams[0])
        if stream.codec_context is None:
            raise MediaError("Its video codec is unknown. Convert it to H.264.")
        limits.refuse_oversize(stream.width, stream.height, limits.MAX_FRAME_PIXELS)
        try:
            yield container, stream
        except (av.FFmpegError, OSError) as error:
            raise damaged(error.strerror or "unreadable") from error


def damaged(cause: str) -> MediaError:
    return MediaError(f"The video is damaged or truncated ({cause}). {_REPAIR}")


def read_timeline(file: BinaryIO) -> Timeline:
    """Refuses a video that breaks off: what is missing may be the attack."""
    with open_video(file) as (container, stream):
        step = 1 / float(stream.guessed_rate or 25)
        stamps, keyframes, last_second = array("d"), 0, 0.0
        final = -np.inf, 0.0  # The time and length of the frame that is shown last.
        for packet in container.demux():
            if not packet.size:
                continue
            stamp = packet.dts if packet.pts is None else packet.pts
            time = last_second + step if stamp is None else stamp * float(packet.time_base or 0)
            last_second = max(last_second, time)
            if packet.stream is not stream:
                continue
            if packet.is_corrupt:
                raise damaged(f"it breaks off at frame {len(stamps) + 1}")
            keyframes += packet.is_keyframe
            # Nothing before the first keyframe decodes, and an edit may hide frames.
            stamps.append(time if keyframes and not packet.is_discard else np.nan)
            if stamps[-1] > final[0]:
                final = time, (packet.duration or 0) * float(packet.time_base or 0)
            limits.refuse_overlong(len(stamps), 0)
        missing = (container.duration or 0) / av.time_base - last_second - step
        if is_cut_short(file, container.format.name, missing):
            raise damaged(f"it breaks off after frame {len(stamps)}")
    times = np.array(stamps)
    order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    if not len(order):
        raise damaged("it has no frames")
    shown_as = np.full(len(times), -1)
    shown_as[order] = np.arange(len(order))
    times = (times[order] - times[order[0]]).round(6)
    limits.refuse_overlong(len(times), times[-1])
    return Timeline(times, float(times[-1]) + final[1], shown_as, keyframes == len(stamps))


class _Nameless:
    """Hides a file's name from FFmpeg, which would take its suffix as a hint."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell
