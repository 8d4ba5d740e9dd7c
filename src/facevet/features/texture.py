"""Gradient, co-occurrence, wavelet and Gabor statistics in one vector (after Xu et al. 2021)."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.core.types import Pixels
from facevet.features import colour, gabor, glcm, gradient, wavelets
from facevet.features import lbp as patterns
from facevet.features.pictures import require_picture

Layout = Literal["whole", "blocks"]

_BLOCKS_A_SIDE = {"whole": 1, "blocks": 3}
_PER_BLOCK = (
    (gradient.gradient_statistics, gradient.NAMES),
    (glcm.glcm_statistics, glcm.NAMES),
    (wavelets.detail_statistics, wavelets.DETAIL_NAMES),
)


def texture_statistics(
    image: Pixels,
    *,
    layout: Layout = "whole",
    lbp: bool = False,
    colour_histograms: bool = False,
    wavelengths: Sequence[float] = gabor.WAVELENGTHS,
) -> NDArray[np.float32]:
    """53 values for the `whole` face, or 205 with `blocks`, in the order of `texture_names`.

    The groups are gradient (5), grey co-occurrence (5), one-level wavelet (9), five-level wavelet
    (16), and the mean and standard deviation of each Gabor map (18). `blocks` computes the first
    three in each cell of a 3 x 3 grid, row by row, leaving out the rows and columns that remain.
    `lbp` appends 54 values and `colour_histograms` 48.
    """
    require_picture(image, "rgb", wavelets.SMALLEST)
    grid = _grid(layout)
    height, width = image.shape[0] // grid, image.shape[1] // grid
    blocks = [
        image[row * height : (row + 1) * height, column * width : (column + 1) * width]
        for row, column in product(range(grid), repeat=2)
    ]
    groups: list[np.ndarray] = [describe(block) for describe, _ in _PER_BLOCK for block in blocks]
    groups.append(wavelets.pyramid_statistics(image))
    groups += [np.array([each.mean(), each.std()]) for each in gabor.gabor_maps(image, wavelengths)]
    if lbp:
        groups.append(patterns.lbp_histograms(image))
    if colour_histograms:
        groups.append(colour.colour_histograms(image))
    return np.concatenate(groups, dtype=np.float32)


def texture_names(
    *,
    layout: Layout = "whole",
    lbp: bool = False,
    colour_histograms: bool = False,
    wavelengths: Sequence[float] = gabor.WAVELENGTHS,
) -> list[str]:
    """A block's values start with its row and column, from `block11_` to `block33_`."""
    cells = product(range(1, _grid(layout) + 1), repeat=2)
    prefixes = [f"block{row}{column}_" if layout == "blocks" else "" for row, column in cells]
    return [
        *(prefix + name for _, names in _PER_BLOCK for prefix in prefixes for name in names),
        *wavelets.PYRAMID_NAMES,
        *(f"{each}_{name}" for each in gabor.gabor_names(wavelengths) for name in ("mean", "std")),
        *(patterns.NAMES if lbp else ()),
        *(colour.HISTOGRAM_NAMES if colour_histograms else ()),
    ]


def _grid(layout: Layout) -> int:
    if layout not in _BLOCKS_A_SIDE:
        raise DataError(f"Unknown layout {layout!r}. Use 'whole' or 'blocks'.")
    return _BLOCKS_A_SIDE[layout]
