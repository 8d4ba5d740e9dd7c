"""Rotation-invariant uniform local binary patterns (Ojala, Pietikäinen and Mäenpää 2002)."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.core.types import Pixels
from facevet.features.compiling import compiled
from facevet.features.pictures import require_picture
from facevet.features.registry import Feature

SCALES = ((8, 1), (16, 2), (24, 3))
"""The number of neighbours and their distance in pixels."""

# Neighbours lie on a grid of this many steps a pixel, as in scikit-image. The interpolation then
# has whole weights and is exact in float64, so a tie is a tie on every processor.
_STEPS = 100_000


class Lbp(Feature):
    def compute(self, crop: Pixels) -> np.ndarray:
        return lbp_histograms(crop)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        codes = [(p, r, code) for p, r in SCALES for code in (*range(p + 1), "nonuniform")]
        return [f"lbp_p{points}_r{radius}_{code}" for points, radius, code in codes]


def lbp_histograms(image: Pixels) -> NDArray[np.float32]:
    """54 values: the share of each code at the three `SCALES`, in 10, 18 and 26 bins.

    An RGB picture is made 8-bit grey first. The histograms change with the picture's size and
    with the filter that resized it, so compare only pictures that were prepared alike.
    """
    require_picture(image, "any")
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    counts = [
        np.bincount(lbp_codes(grey, points, radius).ravel(), minlength=points + 2)
        for points, radius in SCALES
    ]
    return (np.concatenate(counts) / grey.size).astype(np.float32)


def lbp_codes(grey: Pixels, points: int, radius: int) -> NDArray[np.uint8]:
    """Each pixel's code, from `points` neighbours interpolated on a circle around it.

    If those at least as bright as the pixel form one arc, the code is their number; otherwise it
    is `points + 1`. The picture is black beyond its edge. Inside a flat area the code is `points`.
    """
    require_picture(grey, "grey")
    if not 1 <= points <= 254 or radius < 1:
        raise DataError(f"LBP takes 1 to 254 points and a radius from 1, not {points}, {radius}.")
    height, width = grey.shape
    margin = radius + 1
    stride = width + margin
    # Rows follow each other in memory, so one margin serves as both left and right edge.
    padded = np.zeros((height + 2 * margin, stride))
    padded[margin:-margin, :width] = grey
    offsets, weights = _neighbours(points, radius, stride)
    codes = _codes(padded.ravel(), margin * stride, height * stride, stride, offsets, weights)
    return codes.reshape(height, stride)[:, :width]


@lru_cache(maxsize=32)
def _neighbours(points: int, radius: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """For each neighbour: the flat offset of the pixel up and left of it, and four weights."""
    angles = 2 * np.pi * np.arange(points) / points
    row, down = np.divmod(np.rint(-radius * np.sin(angles) * _STEPS), _STEPS)
    column, right = np.divmod(np.rint(radius * np.cos(angles) * _STEPS), _STEPS)
    up, left = _STEPS - down, _STEPS - right
    weights = np.column_stack([up * left, up * right, down * left, down * right])
    return (row * stride + column).astype(np.int64), weights


@compiled
def _codes(
    pixels: np.ndarray,
    start: int,
    count: int,
    stride: int,
    offsets: np.ndarray,
    weights: np.ndarray,
) -> NDArray[np.uint8]:
    centre = pixels[start:][:count] * float(_STEPS * _STEPS)
    brighter = np.zeros(count, np.uint8)
    changes = np.zeros(count, np.uint8)
    previous = np.zeros(count, np.uint8)
    for point, offset in enumerate(offsets):
        upper, lower = pixels[start + offset :], pixels[start + offset + stride :]
        a, b, c, d = weights[point]
        for i in range(count):
            bit = np.uint8(
                a * upper[i] + b * upper[i + 1] + c * lower[i] + d * lower[i + 1] >= centre[i]
            )
            brighter[i] += bit
            changes[i] += (bit ^ previous[i]) if point else 0
            previous[i] = bit
    for i in range(count):
        brighter[i] = brighter[i] if changes[i] <= 2 else len(offsets) + 1
    return brighter
