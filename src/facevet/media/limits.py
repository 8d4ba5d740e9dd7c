"""The most that is read. Each limit is above what cameras write, and checked before decoding."""

from facevet.core.errors import MediaError

MAX_PIXELS = 120_000_000
MAX_JPEG_PIXELS = 210_000_000
"""Higher, since a JPEG is decoded at reduced size."""
MAX_FRAME_PIXELS = 40_000_000
MAX_SECONDS = 6 * 3600
MAX_FRAMES = 2_000_000
MAX_ANIMATION_PIXELS = 2_000_000_000
"""Over all frames of an animated picture, none of which can be skipped."""
MAX_PARTS = 100
"""Pages, pictures or video streams in one file."""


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
