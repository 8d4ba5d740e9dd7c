"""The one resize. Libraries differ enough to change most LBP codes, so a card names its filter."""

import cv2
import numpy as np
from PIL import Image

from facevet.inputs.spec import Resize
from facevet.types import Pixels

_PILLOW = {
    "bilinear": Image.Resampling.BILINEAR,
    "bicubic": Image.Resampling.BICUBIC,
    "lanczos": Image.Resampling.LANCZOS,
}
_OPENCV = {
    "area": cv2.INTER_AREA,
    "opencv_bilinear": cv2.INTER_LINEAR,
    "nearest": cv2.INTER_NEAREST,
}


def resize(pixels: Pixels, size: int, method: Resize) -> Pixels:
    """Scale to size x size. Only `opencv_bilinear` and `nearest` skip antialiasing."""
    if method in _PILLOW:
        return np.asarray(Image.fromarray(pixels).resize((size, size), _PILLOW[method]))
    # OpenCV's area filter turns blocky when it enlarges.
    enlarges = method == "area" and min(pixels.shape[:2]) < size
    interpolation = cv2.INTER_LINEAR if enlarges else _OPENCV[method]
    return cv2.resize(pixels, (size, size), interpolation=interpolation)
