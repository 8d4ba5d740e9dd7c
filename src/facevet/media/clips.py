"""A photo, a video and a burst are all clips: frames with times, of which some are decoded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256
from typing import Protocol, Self

from facevet.core.errors import MediaError
from facevet.core.types import Pixels

# The most that is read. Each limit is above what cameras write, and checked before decoding.
MAX_PIXELS = 120_000_000
MAX_JPEG_PIXELS = 210_000_000
"""Higher, since a JPEG is decoded at reduced size."""
MAX_FRAME_PIXELS = 40_000_000
MAX_SECONDS = 6 * 3600
MAX_FRAMES = 2_000_000
MAX_TOTAL_PIXELS = 2_000_000_000
"""Over all pages of a picture, or frames of an animated one, none of which can be skipped."""
MAX_PARTS = 100
"""Pages, pictures or video streams in one file."""
_LEAST_REDUCED_SIDE = 1000


@dataclass(frozen=True)
class Frame:
    """One upright sRGB picture.

    `reduced(n)` has 1/n of its width and height, for each n in `reductions`. A large photo or
    video frame offers more than 1, so that only the pixels that are needed are converted. Ask for
    them while its file is open.
    """

    index: int
    time: float
    width: int
    height: int
    reduced: Callable[[int], Pixels]
    reductions: tuple[int, ...] = (1,)

    @classmethod
    def of(cls, pixels: Pixels, index: int = 0, time: float = 0.0) -> Self:
        return cls(index, time, pixels.shape[1], pixels.shape[0], lambda _: pixels)

    @classmethod
    def reducible(
        cls,
        size: tuple[int, int],
        decode: Callable[[int], Pixels],
        index: int = 0,
        time: float = 0.0,
    ) -> Self:
        reductions = (1, *(n for n in (2, 4, 8) if max(size) / n >= _LEAST_REDUCED_SIDE))
        return cls(index, time, *size, cache(decode), reductions)

    @property
    def pixels(self) -> Pixels:
        return self.reduced(1)

    def coarsest(self, most: float = 8) -> Pixels:
        """The smallest copy that is reduced at most `most` times."""
        return self.reduced(max((n for n in self.reductions if n <= most), default=1))


class Clip(Protocol):
    @property
    def is_video(self) -> bool: ...

    @property
    def times(self) -> Sequence[float]:
        """Of every frame, in seconds from the first, rising."""

    @property
    def end(self) -> float:
        """When the last frame stops being shown."""

    @property
    def digest(self) -> bytes:
        """A hash of the pictures' data, in which no tag or name has a part."""

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        """Those frames. The indices must rise."""


@dataclass(frozen=True)
class Stills:
    """A photo, or a burst of them. `read` gives the frame of an index."""

    read: Callable[[int], Frame]
    times: Sequence[float] = (0.0,)

    @property
    def is_video(self) -> bool:
        return len(self.times) > 1

    @property
    def end(self) -> float:
        return self.times[-1]

    @cached_property
    def digest(self) -> bytes:
        content = sha256()
        for frame in self.frames(range(len(self.times))):
            content.update(frame.pixels[::4].tobytes())  # No face fits between these rows.
        return content.digest()

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        return map(self.read, indices)


def refuse_oversize(width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise MediaError(
            f"{width} x {height} pixels is past the limit of {limit // 10**6} megapixels. "
            "Scale it down."
        )


def refuse_parts(count: int) -> None:
    if count > MAX_PARTS:
        raise MediaError(
            f"It is past the limit of {MAX_PARTS} pages, pictures or video streams. Split it."
        )


def refuse_overlong(frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        raise MediaError(
            f"The video is past the limit of {MAX_SECONDS // 3600} hours or {MAX_FRAMES:,} frames. "
            "Cut it into parts."
        )
