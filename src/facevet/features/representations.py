"""The representations on which eigenfaces are computed (Turk and Pentland 1991).

Each is flat, in the picture's own order, so `vector.reshape(image.shape)` can be drawn.
"""

from functools import lru_cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Pixels
from facevet.features.pictures import require_picture
from facevet.features.registry import Feature


class FlatPixels(Feature):
    def compute(self, crop: Pixels) -> np.ndarray:
        return flat_pixels(crop)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return _position_names("pixel", shape)


class Dct(Feature):
    log: bool = False

    def compute(self, crop: Pixels) -> np.ndarray:
        return dct_coefficients(crop, log=self.log)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return _position_names("log_dct" if self.log else "dct", shape)


def flat_pixels(image: Pixels) -> NDArray[np.uint8]:
    """The pixels row by row. They stay 8-bit, so 20,000 RGB faces of 128 x 128 take under 1 GB."""
    require_picture(image, "any")
    return image.flatten()


def dct_coefficients(image: Pixels, *, log: bool = False) -> NDArray[np.float32]:
    """The orthonormal two-dimensional DCT-II of each channel, or log(1 + |DCT|).

    The plain transform only rotates the data, so PCA finds the same subspace as in the pixels.
    The logarithm does change it, by giving the weak high frequencies a say.
    """
    require_picture(image, "any")
    coefficients = _transform(image, _cosines(image.shape[0]), _cosines(image.shape[1]))
    return (np.log1p(np.abs(coefficients)) if log else coefficients).astype(np.float32).ravel()


def inverse_dct(coefficients: np.ndarray) -> NDArray[np.float64]:
    """The picture whose plain DCT is `coefficients`, which must have the picture's shape."""
    height, width = coefficients.shape[:2]
    return _transform(coefficients, _cosines(height).T, _cosines(width).T)


def _transform(image: np.ndarray, down: np.ndarray, across: np.ndarray) -> NDArray[np.float64]:
    planes = np.ascontiguousarray(np.moveaxis(np.atleast_3d(image), 2, 0), dtype=np.float64)
    return np.moveaxis(down @ planes @ across.T, 0, 2).reshape(image.shape)


@lru_cache(maxsize=4)
def _cosines(length: int) -> NDArray[np.float64]:
    # OpenCV's DCT takes even sizes only, and SciPy is not in the base install.
    frequency, position = np.ogrid[:length, :length]
    basis = np.sqrt(2 / length) * np.cos(np.pi * frequency * (position + 0.5) / length)
    basis[0] /= np.sqrt(2)
    return basis


def _position_names(prefix: str, shape: tuple[int, ...]) -> list[str]:
    channels = ("_r", "_g", "_b") if len(shape) == 3 else ("",)
    cells = product(range(shape[0]), range(shape[1]), channels)
    return [f"{prefix}_{row}_{column}{channel}" for row, column, channel in cells]
