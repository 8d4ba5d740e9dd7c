"""Co-occurrence of gradient residuals in five colour channels (after Xia et al. 2022)."""

from itertools import product
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.core.types import Pixels
from facevet.features.compiling import compiled
from facevet.features.pictures import require_picture, to_grey
from facevet.features.registry import Feature

Variant = Literal["pairs", "triples"]

_LIMIT = 2
_LEVELS = 2 * _LIMIT + 1
_MATRICES = ("near", "far", "near_far")
_TRIPLES = [(a, b, c) for a, b, c in product(range(_LEVELS), repeat=3) if a <= c]
_TRIPLE_CELLS = np.array([(a * _LEVELS + b) * _LEVELS + c for a, b, c in _TRIPLES])


class Cooccurrence(Feature):
    colour = "rgb"
    smallest = 5

    variant: Variant = "pairs"
    min_max: bool = True

    def compute(self, crop: Pixels) -> np.ndarray:
        return residual_cooccurrence(crop, **dict(self))

    def names(self, shape: tuple[int, ...]) -> list[str]:
        """Channel, matrix and levels. Levels 0 to 4 stand for the residuals -2 to 2."""
        pairs = [f"{m}_{a}{b}" for m, a, b in product(_MATRICES, range(_LEVELS), range(_LEVELS))]
        cells = pairs if self.variant == "pairs" else [f"triple_{a}{b}{c}" for a, b, c in _TRIPLES]
        return [f"{channel}_{cell}" for channel in "rgbvy" for cell in cells]


def residual_cooccurrence(
    image: Pixels, *, variant: Variant = "pairs", min_max: bool = True
) -> NDArray[np.float32]:
    """375 shares, 75 for each of R, G, B, V (their maximum) and Y (luma).

    A residual is the difference between the gradient magnitudes of two pixels side by side,
    rounded and clipped to -2 to 2. `min_max` first stretches a channel's magnitudes to 0 to 255.

    `pairs` gives three 5 x 5 matrices, each summing to 1 and counted along the four axis
    directions: a residual with those one step away, with those two steps away, and those one step
    away with those two steps away. `triples` counts runs of three, each merged with its reverse.
    In a flat picture every residual is 0.
    """
    require_picture(image, "rgb", Cooccurrence.smallest)
    if variant not in get_args(Variant):
        raise DataError(f"Unknown variant {variant!r}. Use 'pairs' or 'triples'.")
    red, green, blue = np.ascontiguousarray(np.moveaxis(image, 2, 0))
    channels = red, green, blue, np.maximum(np.maximum(red, green), blue), to_grey(image)
    count = _count_pairs if variant == "pairs" else _count_triples
    counts = np.array(
        [count(_residual_levels(channel.astype(np.float64), bool(min_max))) for channel in channels]
    )
    return (counts / counts.sum(axis=-1, keepdims=True)).astype(np.float32).ravel()


@compiled
def _residual_levels(channel: NDArray[np.float64], min_max: bool) -> NDArray[np.uint8]:
    height, width = channel.shape[0] - 1, channel.shape[1] - 1
    gradient = np.empty((height, width))
    lowest, highest = np.full(width, np.inf), np.zeros(width)
    for y in range(height):
        row, below, magnitudes = channel[y], channel[y + 1], gradient[y]
        for x in range(width):
            magnitudes[x] = np.sqrt((row[x] - row[x + 1]) ** 2 + (row[x] - below[x]) ** 2)
        for x in range(width):
            lowest[x] = min(lowest[x], magnitudes[x])
            highest[x] = max(highest[x], magnitudes[x])
    low, span = lowest.min(), highest.max() - lowest.min()
    levels = np.empty((height, width - 1), np.uint8)
    for y in range(height):
        magnitudes, out = gradient[y], levels[y]
        # A span this small is only the rounding of luma in a constant gradient.
        if min_max and span > 1e-9:
            for x in range(width):
                magnitudes[x] = (magnitudes[x] - low) / span * 255
        for x in range(width - 1):
            residual = np.rint(magnitudes[x] - magnitudes[x + 1])
            out[x] = np.int32(min(max(residual, -_LIMIT), _LIMIT) + _LIMIT)
    return levels


@compiled
def _count_pairs(levels: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The three matrices, as dot products of planes that count one level around each pixel."""
    height, width = levels.shape
    stride = width + 2
    size = height * stride
    # Zeros on every side stand for the neighbours beyond the edge.
    marks = np.zeros((_LEVELS, size + 4 * stride), np.uint8)
    inside = np.zeros(size, np.uint8)
    for y in range(height):
        inside[y * stride : y * stride + width] = 1
        for level in range(_LEVELS):
            row, out = levels[y], marks[level, (y + 2) * stride :]
            for x in range(width):
                out[x] = row[x] == level
    near, far = _around(marks, inside, stride, 1), _around(marks, inside, stride, 2)
    counts = np.zeros((len(_MATRICES), _LEVELS * _LEVELS), np.int64)
    for a in range(_LEVELS):
        centre = marks[a, 2 * stride :]
        for b in range(_LEVELS):
            counts[0, a * _LEVELS + b] = _dot(centre, near[b])
            counts[1, a * _LEVELS + b] = _dot(centre, far[b])
            counts[2, a * _LEVELS + b] = _dot(near[a], far[b])
    return counts


@compiled
def _around(marks: np.ndarray, inside: np.ndarray, stride: int, step: int) -> NDArray[np.uint8]:
    """For each level and pixel, how many of the four pixels `step` away have that level."""
    start = 2 * stride
    around = np.empty((_LEVELS, len(inside)), np.uint8)
    for level in range(_LEVELS):
        plane, out = marks[level], around[level]
        left, right = plane[start - step :], plane[start + step :]
        up, down = plane[start - step * stride :], plane[start + step * stride :]
        for i in range(len(inside)):
            out[i] = (left[i] + right[i] + up[i] + down[i]) * inside[i]
    return around


@compiled
def _dot(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> int:
    total, block = 0, 2048
    # Products are at most 16, so a block's sum fits 16 bits, of which a register holds the most.
    for start in range(0, len(second), block):
        ours, theirs = first[start:], second[start : start + block]
        partial = np.uint16(0)
        for i in range(len(theirs)):
            partial = np.uint16(partial + ours[i] * theirs[i])
        total += int(partial)
    return total


@compiled
def _count_triples(levels: NDArray[np.uint8]) -> NDArray[np.int64]:
    """A run read backwards is the same run, so two directions stand for all four."""
    height, width = levels.shape
    counts = np.zeros(_LEVELS**3, np.int64)
    cells = np.empty(width, np.uint8)
    for down, across in ((0, 1), (1, 0)):
        runs = width - 2 * across
        for y in range(height - 2 * down):
            first, middle = levels[y], levels[y + down, across:]
            last = levels[y + 2 * down, 2 * across :]
            for x in range(runs):
                low, high = min(first[x], last[x]), max(first[x], last[x])
                cells[x] = (low * _LEVELS + middle[x]) * _LEVELS + high
            for x in range(runs):
                counts[cells[x]] += 1
    return counts[_TRIPLE_CELLS]
