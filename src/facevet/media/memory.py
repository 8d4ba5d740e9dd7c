"""Pictures that the caller holds in memory: Pillow images, arrays, and bursts of frames."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias

import cv2
import numpy as np
from PIL import Image

from facevet.core.errors import FacevetError, MediaError
from facevet.core.types import Pixels
from facevet.media.clips import MAX_PIXELS, Clip, Frame, Stills, refuse_oversize
from facevet.media.colour import flattened
from facevet.media.images import is_single, open_image, pillow_clips, upright_pixels
from facevet.media.sources import Source, is_source, opened

ColourOrder = Literal["rgb", "bgr"]
Picture: TypeAlias = Image.Image | np.ndarray
Decoded: TypeAlias = Picture | Sequence[Picture | Source]

_TO_RGB = {
    ("rgb", 4): cv2.COLOR_RGBA2RGB,
    ("bgr", 3): cv2.COLOR_BGR2RGB,
    ("bgr", 4): cv2.COLOR_BGRA2RGB,
    ("rgb", 1): cv2.COLOR_GRAY2RGB,
    ("bgr", 1): cv2.COLOR_GRAY2RGB,
}


def decoded_clips(source: Decoded, colour_order: ColourOrder | None, fps: float) -> list[Clip]:
    """A list, or an array of four axes, is a burst of `fps` frames a second."""
    if isinstance(source, Image.Image):
        return pillow_clips(source)
    given = [source] if isinstance(source, np.ndarray) and source.ndim != 4 else list(source)
    if not given:
        raise FacevetError("The burst has no frames.")
    if not 0 < fps < math.inf:
        raise FacevetError(f"fps must be above 0, not {fps}.")
    readers = [_reader(picture, colour_order) for picture in given]
    times = [index / fps for index in range(len(readers))]

    def read(index: int) -> Frame:
        try:
            return Frame.of(readers[index](), index, times[index])
        except MediaError as error:
            if source is given[0]:
                raise
            raise MediaError(f"Frame {index + 1} of the burst: {error}") from error

    return [Stills(read, times)]


def _reader(picture: Any, colour_order: ColourOrder | None) -> Callable[[], Pixels]:
    if isinstance(picture, Image.Image):
        return partial(upright_pixels, picture)
    if isinstance(picture, np.ndarray):
        _refuse_guesswork(picture, colour_order)
        return partial(_array_pixels, picture, colour_order)
    if not is_source(picture):
        raise FacevetError(
            f"A burst holds arrays, Pillow images or encoded photos, not {type(picture).__name__}."
        )
    if hasattr(picture, "read") and not picture.seekable():
        picture = picture.read()  # It is decoded twice: for the digest, and if it is sampled.
    return partial(_encoded_pixels, picture)


def _encoded_pixels(source: Source) -> Pixels:
    with opened(source) as file:
        image = open_image(file)
        if image is None or not is_single(file, image):
            raise MediaError("It is not a single photo. Check such files one at a time.")
        return upright_pixels(image)


def _refuse_guesswork(array: np.ndarray, colour_order: ColourOrder | None) -> None:
    if array.dtype != np.uint8:
        raise FacevetError(
            f"The array is {array.dtype}, whose range is unknown. Convert it to uint8, for "
            "example from 0 to 1 with (array * 255).round().astype('uint8')."
        )
    if not array.size or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise FacevetError(f"The array's shape is {array.shape}, not height x width x 3.")
    if colour_order not in ("rgb", "bgr"):
        raise FacevetError(
            "State the array's colour order: colour_order='bgr' if it comes from OpenCV, else "
            "'rgb'. The wrong one looks like a screen's blue cast."
        )


def _array_pixels(picture: np.ndarray, colour_order: ColourOrder | None) -> Pixels:
    refuse_oversize(picture.shape[1], picture.shape[0], MAX_PIXELS)
    channels = np.atleast_3d(picture).shape[2]
    pixels = np.ascontiguousarray(picture)
    if (conversion := _TO_RGB.get((colour_order or "", channels))) is not None:
        pixels = cv2.cvtColor(pixels, conversion)
    return flattened(pixels, picture[..., 3]) if channels == 4 else pixels
