"""Telling a photo from a video by its content, never by its name."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from facevet.core.errors import FacevetError, MediaError
from facevet.media.clips import Clip
from facevet.media.images import image_clips, is_animation, is_single, open_image
from facevet.media.memory import ColourOrder, decoded_clips
from facevet.media.sources import Source, is_source, opened


@contextmanager
def open_source(
    source: Any, colour_order: ColourOrder | None = None, fps: float = 10.0, threads: int = 1
) -> Iterator[Sequence[Clip]]:
    """The clips of anything that can be checked, the main one first."""
    if isinstance(source, Image.Image | np.ndarray | list | tuple):
        yield decoded_clips(source, colour_order, fps)
    elif is_source(source):
        with open_clips(source, threads) as clips:
            yield clips
    else:
        raise FacevetError(
            f"A {type(source).__name__} can't be checked. Give a path, bytes, a binary file, a "
            "data: URL, a Pillow image, an array or a list of frames."
        )


@contextmanager
def open_clips(source: Source, threads: int = 1) -> Iterator[Sequence[Clip]]:
    """A clip for each page, picture or video stream that a viewer can show, the main one first.

    They can be decoded until the block ends. They share one file, so read one at a time.
    """
    with opened(source) as file:
        image = open_image(file)
        if image is not None:
            yield image_clips(file, image)
        else:
            from facevet.media.video import video_clips

            yield video_clips(file, threads)


@contextmanager
def open_clip(source: Source, threads: int = 1, part: int = 0) -> Iterator[Clip]:
    with open_clips(source, threads) as clips:
        if part >= len(clips):
            raise MediaError(f"It has no page, picture or video stream number {part + 1}.")
        yield clips[part]


def is_still(source: Source) -> bool:
    """Whether the header is that of a single picture, which is quick work."""
    try:
        with opened(source) as file:
            image = open_image(file)
            return image is not None and is_single(file, image)
    except MediaError:
        return False


def is_video(source: Source) -> bool:
    """Whether it would be opened as a video or an animated picture, going by its header."""
    try:
        with opened(source) as file:
            image = open_image(file)
            return image is None or is_animation(image)
    except MediaError:
        return False
