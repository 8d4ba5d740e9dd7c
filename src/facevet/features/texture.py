"""Gradient, co-occurrence, wavelet and Gabor statistics in one vector (after Xu et al. 2021)."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import cv2
import numpy as np
import pywt
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.core.types import Pixels
from facevet.features import gabor
from facevet.features.compiling import compiled
from facevet.features.lbp import Lbp, lbp_histograms
from facevet.features.pictures import require_picture, to_grey
from facevet.features.registry import Feature

Layout = Literal["whole", "blocks"]

_BLOCKS_A_SIDE = {"whole": 1, "blocks": 3}
_GREYS, _HAAR_LEVELS, _BINS = 64, 5, 16
_SMALLEST = 2**_HAAR_LEVELS
# Rounding leaves about 1e-26; one pixel in a million that differs by one level gives 1e-7.
_NO_VARIANCE = 1e-18

_BANDS = ("horizontal", "vertical", "diagonal")
_GRADIENT_NAMES = (
    "grey_variance",
    "sobel_mean",
    "sobel_variance",
    "sobel_skewness",
    "sobel_kurtosis",
)
_GLCM_NAMES = "glcm_contrast", "glcm_energy", "glcm_homogeneity", "glcm_entropy", "glcm_correlation"
_DETAIL_NAMES = [f"haar_{band}_{name}" for name in ("mean", "std", "energy") for band in _BANDS]


class Texture(Feature):
    colour = "rgb"
    smallest = _SMALLEST

    layout: Layout = "whole"
    lbp: bool = False
    colour_histograms: bool = False
    wavelengths: gabor.Wavelengths = gabor.WAVELENGTHS

    def compute(self, crop: Pixels) -> np.ndarray:
        return texture_statistics(crop, **dict(self))

    def names(self, shape: tuple[int, ...]) -> list[str]:
        """A block's values start with its row and column, from `block11_` to `block33_`."""
        blocks = [f"block{row}{column}_" for row, column in product("123", repeat=2)]
        prefixes = blocks if self.layout == "blocks" else [""]
        per_block = _GRADIENT_NAMES, _GLCM_NAMES, _DETAIL_NAMES
        maps = gabor.gabor_names(self.wavelengths)
        return [
            *(prefix + name for names in per_block for prefix in prefixes for name in names),
            *(f"haar{level}_{band}_std" for level in range(1, _HAAR_LEVELS + 1) for band in _BANDS),
            f"haar{_HAAR_LEVELS}_approximation_std",
            *(f"{each}_{name}" for each in maps for name in ("mean", "std")),
            *(Lbp().names(shape) if self.lbp else ()),
            *(f"colour_{c}_{n}" for c in "rgb" for n in range(_BINS) if self.colour_histograms),
        ]


def texture_statistics(
    image: Pixels,
    *,
    layout: Layout = "whole",
    lbp: bool = False,
    colour_histograms: bool = False,
    wavelengths: Sequence[float] = gabor.WAVELENGTHS,
) -> NDArray[np.float32]:
    """53 values for the `whole` face, or 205 with `blocks`, in the order of `Texture.names`.

    The groups are gradient (5), grey co-occurrence (5), one-level wavelet (9), five-level wavelet
    (16), and the mean and standard deviation of each Gabor map (18). `blocks` computes the first
    three in each cell of a 3 x 3 grid, row by row, leaving out the rows and columns that remain.
    `lbp` appends 54 values and `colour_histograms` 48.
    """
    require_picture(image, "rgb", _SMALLEST)
    if layout not in _BLOCKS_A_SIDE:
        raise DataError(f"Unknown layout {layout!r}. Use 'whole' or 'blocks'.")
    grid = _BLOCKS_A_SIDE[layout]
    height, width = image.shape[0] // grid, image.shape[1] // grid
    blocks = [
        image[row * height : (row + 1) * height, column * width : (column + 1) * width]
        for row, column in product(range(grid), repeat=2)
    ]
    per_block = gradient_statistics, glcm_statistics, detail_statistics
    groups: list[np.ndarray] = [describe(block) for describe in per_block for block in blocks]
    groups.append(pyramid_statistics(image))
    groups += [np.array([each.mean(), each.std()]) for each in gabor.gabor_maps(image, wavelengths)]
    if lbp:
        groups.append(lbp_histograms(image))
    if colour_histograms:
        groups.append(rgb_histograms(image))
    return np.concatenate(groups, dtype=np.float32)


def gradient_statistics(image: Pixels) -> NDArray[np.float64]:
    """The grey picture's variance, then four moments of its 3 x 3 Sobel magnitude.

    They are the mean, variance, skewness and Pearson's kurtosis (3 for a normal distribution).
    The last two are 0 where the magnitude is constant.
    """
    grey = to_grey(image)
    across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    magnitude = np.sqrt(across * across + down * down)
    mean = magnitude.mean()
    deviations = magnitude - mean
    squares = deviations * deviations
    variance = squares.mean()
    skewness = kurtosis = 0.0
    if variance > _NO_VARIANCE:
        skewness = (squares * deviations).mean() / variance**1.5
        kurtosis = (squares * squares).mean() / variance**2
    return np.array([(grey - grey[0, 0]).var(), mean, variance, skewness, kurtosis])


def glcm_statistics(image: Pixels) -> NDArray[np.float64]:
    """Five statistics of how often grey level i lies next to level j, at 64 levels (Haralick,
    Shanmugam and Dinstein 1973).

    With p the share of each (i, j): contrast sum p (i - j)^2, energy sum p^2, homogeneity
    sum p / (1 + |i - j|), entropy -sum p ln p, and the correlation of i and j. Each is the mean
    over 0, 45, 90 and 135 degrees. A flat picture gives 0, 1, 1, 0, 0.
    """
    require_picture(image, "any", smallest=2)
    grey = image if image.ndim == 2 else to_grey(image).astype(np.uint8)
    return _mean_glcm(np.ascontiguousarray(grey) // (256 // _GREYS))


@compiled
def _mean_glcm(levels: NDArray[np.uint8]) -> NDArray[np.float64]:
    height, width = levels.shape
    total = np.zeros(len(_GLCM_NAMES))
    cells = np.empty(width, np.uint16)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        counts = np.zeros(_GREYS * _GREYS, np.uint32)
        left, pairs = max(-across, 0), width - abs(across)
        for y in range(height - down):
            first, second = levels[y, left:], levels[y + down, left + across :]
            # Two loops, because the first can be vectorised and the second can't.
            for x in range(pairs):
                cells[x] = first[x] * _GREYS + second[x]
            for x in range(pairs):
                counts[cells[x]] += 1
        total += _glcm(counts.reshape(_GREYS, _GREYS), (height - down) * pairs)
    return total / 4


@compiled
def _glcm(counts: np.ndarray, pairs: int) -> NDArray[np.float64]:
    energy = homogeneity = entropy = 0.0
    sum_i = sum_j = sum_ii = sum_jj = sum_ij = 0
    for i in range(_GREYS):
        for j in range(_GREYS):
            count = int(counts[i, j])
            if count:
                share = count / pairs
                energy += share * share
                homogeneity += share / (1 + abs(i - j))
                entropy -= share * np.log(share)
                sum_i += count * i
                sum_j += count * j
                sum_ii += count * i * i
                sum_jj += count * j * j
                sum_ij += count * i * j
    contrast = (sum_ii + sum_jj - 2 * sum_ij) / pairs
    # The sums are whole, so a constant level has a variance of exactly 0.
    mean_i, mean_j = sum_i / pairs, sum_j / pairs
    spread = (sum_ii / pairs - mean_i**2) * (sum_jj / pairs - mean_j**2)
    correlation = (sum_ij / pairs - mean_i * mean_j) / np.sqrt(spread) if spread > 0 else 0.0
    return np.array([contrast, energy, homogeneity, entropy, correlation])


def detail_statistics(image: Pixels) -> NDArray[np.float64]:
    """Nine values from one Haar level of R, G and B, each band pooled over the channels.

    They are the means, the standard deviations and the mean squares of the horizontal, vertical
    and diagonal details.
    """
    require_picture(image, "rgb")
    _, details = pywt.dwt2(np.moveaxis(image, 2, 0).astype(np.float64, order="C"), "haar")
    bands = np.reshape(details, (len(_BANDS), -1))
    return np.concatenate([bands.mean(axis=1), bands.std(axis=1), (bands * bands).mean(axis=1)])


def pyramid_statistics(image: Pixels) -> NDArray[np.float64]:
    """16 standard deviations from five Haar levels of the grey picture, with symmetric padding.

    The three detail bands of each level come first, finest first, then the last approximation.
    """
    require_picture(image, "any", _SMALLEST)
    grey = to_grey(image)
    # No deviation depends on a constant, and without it a flat picture gives exactly 0.
    approximation, *levels = pywt.wavedec2(grey - grey[0, 0], "haar", "symmetric", _HAAR_LEVELS)
    bands = [band for level in reversed(levels) for band in level]
    return np.array([band.std() for band in (*bands, approximation)])


def rgb_histograms(image: Pixels) -> NDArray[np.float32]:
    """48 values: 16 equal bins for each of R, G and B, each channel summing to 1."""
    require_picture(image, "rgb")
    bins = image.reshape(-1, 3) // (256 // _BINS)
    counts = [np.bincount(channel, minlength=_BINS) for channel in bins.T]
    return (np.concatenate(counts) / len(bins)).astype(np.float32)
