"""The little that an audit keeps of each file: tiny frames, and how the file was stored."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facevet.core.errors import MediaError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.core.types import Pixels, Sample
from facevet.datasets.cache import Cache, cache_key
from facevet.datasets.extraction import content_of
from facevet.media.clips import Clip, Frame
from facevet.media.images import open_image
from facevet.media.opening import open_clip
from facevet.media.sources import opened
from facevet.media.video import open_video

SIDE = 32

_VERSION = 1
# Shares of a video's length. They avoid a fade at the start, and spare decoding the second half.
_MOMENTS = (0.1, 0.3, 0.5)


@dataclass(frozen=True, slots=True, eq=False)
class Signature:
    """What is unknown, or does not apply, is empty or 0."""

    sha256: str = ""
    thumbnails: NDArray[np.uint8] | None = None
    """Grey, frames x SIDE x SIDE: one frame of a photo, three of a video."""
    width: int = 0
    height: int = 0
    codec: str = ""
    frame_rate: float = 0.0
    jpeg_quality: int = 0
    error: str = ""


def read_signatures(samples: Sequence[Sample]) -> list[Signature]:
    return list(track(map_threads(read_signature, samples), "Looking for copies", len(samples)))


def read_signature(sample: Sample) -> Signature:
    """Cached by content. A file that can't be read has an `error`."""
    store = Cache()
    try:
        sha256 = content_of(sample)
        key = cache_key("signature", _VERSION, sha256)
        if (stored := store.get(key)) is None:
            stored = _measure(sample.path)
            store.put(key, stored)
    except MediaError as error:
        return Signature(error=str(error))
    return Signature(sha256, stored["thumbnails"], *stored["storage"].item())


def signed_frames(clip: Clip) -> list[Frame]:
    """The frames that a signature is made of."""
    if not clip.times[-1]:
        return list(clip.frames([0]))
    times = np.asarray(clip.times)
    wanted = [int(np.abs(times - moment * times[-1]).argmin()) for moment in _MOMENTS]
    frames = list(clip.frames(sorted(set(wanted))))
    return [min(frames, key=lambda frame: abs(frame.index - index)) for index in wanted]


def thumbnail(
    pixels: Pixels, corners: tuple[float, float, float, float] | None = None
) -> NDArray[np.uint8]:
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, corners))


def _measure(path: Path) -> dict[str, np.ndarray]:
    with open_clip(path) as clip:
        frames = signed_frames(clip)
        thumbnails = np.array([thumbnail(frame.coarsest()) for frame in frames])
        seconds = clip.times[-1]
        frame_rate = round((len(clip.times) - 1) / seconds, 2) if seconds else 0.0
    codec, quality = _encoding(path)
    storage = frames[0].width, frames[0].height, codec, frame_rate, quality
    return {"thumbnails": thumbnails, "storage": np.array(storage, "i4, i4, U32, f8, i4")}


def _encoding(path: Path) -> tuple[str, int]:
    """The codec, and a JPEG's quality."""
    with opened(path) as file:
        image = open_image(file)
        if image is None:
            with open_video(file) as (_, streams):
                return streams[0].codec_context.codec.canonical_name, 0
        tables = getattr(image, "quantization", None)
        return (image.format or "").lower(), _jpeg_quality(tables) if tables else 0


def _jpeg_quality(tables: dict[int, list[int]]) -> int:
    """The libjpeg setting whose luminance table is nearest in coarseness."""
    return 1 + int(np.abs(_coarseness_by_quality() - sum(tables[min(tables)])).argmin())


@cache
def _coarseness_by_quality() -> NDArray[np.int64]:
    sums = []
    for quality in range(1, 101):
        file = io.BytesIO()
        Image.new("L", (1, 1)).save(file, "JPEG", quality=quality)
        sums.append(sum(Image.open(file).quantization[0]))  # type: ignore[attr-defined]
    return np.array(sums)
