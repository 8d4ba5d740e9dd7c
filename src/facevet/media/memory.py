"""Pictures that the caller has decoded already: Pillow images, arrays and bursts of either."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import cv2
import numpy as np
from PIL import Image

from facevet.core.errors import FacevetError
from facevet.core.types import Pixels
from facevet.media import limits
from facevet.media.clips import Clip, Frame, Stills
from facevet.media.images import pillow_clip, upright_pixels

ColourOrder = Literal["rgb", "bgr"]
Picture: TypeAlias = Image.Image | np.ndarray
Decoded: TypeAlias = Picture | Sequence[Picture]

_TO_RGB = {
    ("rgb", 4): cv2.COLOR_RGBA2RGB,
    ("bgr", 3): cv2.COLOR_BGR2RGB,
    ("bgr", 4): cv2.COLOR_BGRA2RGB,
    ("rgb", 1): cv2.COLOR_GRAY2RGB,
    ("bgr", 1): cv2.COLOR_GRAY2RGB,
}


def decoded_clip(source: Decoded, colour_order: ColourOrder | None, fps: float) -> Clip:
    """A list, or an array of four axes, is a burst of `fps` frames a second."""
    if isinstance(source, Image.Image):
        return pillow_clip(source)
    pictures = [source] if isinstance(source, np.ndarray) and source.ndim != 4 else list(source)
    if not pictures:
        raise FacevetError("The burst has no frames.")
    if not 0 < fps < math.inf:
        raise FacevetError(f"fps must be above 0, not {fps}.")
    for picture in pictures:
        if not isinstance(picture, Image.Image):
            _refuse_guesswork(picture, colour_order)
    times = [index / fps for index in range(len(pictures))]
    return Stills(lambda n: Frame.of(_pixels(pictures[n], colour_order), n, times[n]), times)


def _refuse_guesswork(array: object, colour_order: ColourOrder | None) -> None:
    if not isinstance(array, np.ndarray):
        raise FacevetError(
            f"A burst holds arrays or Pillow images, not {type(array).__name__}. "
            "Check files one at a time."
        )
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


def _pixels(picture: Picture, colour_order: ColourOrder | None) -> Pixels:
    if isinstance(picture, Image.Image):
        return upright_pixels(picture)
    limits.refuse_oversize(picture.shape[1], picture.shape[0], limits.MAX_PIXELS)
    conversion = _TO_RGB.get((colour_order or "", np.atleast_3d(picture).shape[2]))
    pixels = np.ascontiguousarray(picture)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
