"""The features computed another way: by scikit-image, OpenCV, SciPy or plain NumPy.

Nothing here imports facevet. The tests compare values with these, and the benchmark times.
"""

from functools import cache
from itertools import product

import cv2
import numpy as np
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

LBP_SCALES = ((8, 1), (16, 2), (24, 3))
DIRECTIONS = ((0, 1), (-1, 0), (0, -1), (1, 0))


def luma(image):
    return (299.0 * image[..., 0] + 587.0 * image[..., 1] + 114.0 * image[..., 2]) / 1000


def lbp_codes(grey, points, radius):
    return local_binary_pattern(grey, points, radius, "uniform").astype(int)


def lbp_histograms(grey):
    counts = [np.bincount(lbp_codes(grey, p, r).ravel(), minlength=p + 2) for p, r in LBP_SCALES]
    return np.concatenate(counts) / grey.size


def lbp_ties(grey, points, radius):
    """Where some neighbour equals the centre, to rounding."""
    rows, columns = np.indices(grey.shape)
    tied = np.zeros(grey.shape, bool)
    for angle in 2 * np.pi * np.arange(points) / points:
        down, across = np.round([-radius * np.sin(angle), radius * np.cos(angle)], 5)
        neighbours = ndimage.map_coordinates(
            grey.astype(float), [rows + down, columns + across], order=1, mode="grid-constant"
        )
        if down % 1 or across % 1:
            tied |= np.abs(neighbours - grey) < 1e-10
    return tied


@cache
def gabor_bank():
    y, x = np.mgrid[-15:16, -15:16]
    bank = np.empty((9, 16, 31, 31))
    for i, j in product(range(9), range(16)):
        wavelength, angle = 1 + i / 2, j * np.pi / 16
        along, aside = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        kernel = np.exp(-(along**2 + aside**2 / 4) / 32) * np.cos(2 * np.pi * along / wavelength)
        bank[i, j] = (kernel - kernel.mean()) / np.abs(kernel - kernel.mean()).sum()
    return bank


def gabor_maps(grey):
    """In the precision of `grey`."""
    bank = gabor_bank().astype(grey.dtype)
    return np.array([np.max([cv2.filter2D(grey, -1, k) for k in row], axis=0) for row in bank])


def glcm_statistics(grey):
    matrices = graycomatrix(grey // 4, [1], np.arange(4) * np.pi / 4, levels=64, normed=True)
    contrast, energy, entropy, correlation = (
        graycoprops(matrices, name)[0] for name in ("contrast", "ASM", "entropy", "correlation")
    )
    # scikit-image squares the difference in homogeneity, and calls an undefined correlation 1.
    shares = matrices[:, :, 0]
    homogeneity = np.tensordot(1 / (1 + np.abs(np.subtract.outer(*[range(64)] * 2))), shares)
    for axis in (0, 1):
        correlation[np.count_nonzero(shares.sum(axis), axis=0) == 1] = 0
    return np.mean([contrast, energy, homogeneity, entropy, correlation], axis=1)


def gradient_statistics(grey):
    edges = np.hypot(*(ndimage.sobel(grey, axis, mode="mirror") for axis in (0, 1))).ravel()
    shape = (
        [stats.skew(edges), stats.kurtosis(edges, fisher=False)] if np.ptp(edges) > 1e-9 else [0, 0]
    )
    return np.array([grey.var(), edges.mean(), edges.var(), *shape])


def haar(picture):
    """The approximation, then the horizontal, vertical and diagonal details."""
    odd = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)] * (picture.ndim - 2)
    even = np.pad(picture.astype(float), odd, mode="edge")
    a, b, c, d = even[::2, ::2], even[::2, 1::2], even[1::2, ::2], even[1::2, 1::2]
    return (a + b + c + d) / 2, (a + b - c - d) / 2, (a - b + c - d) / 2, (a - b - c + d) / 2


def detail_statistics(image):
    bands = haar(image)[1:]
    return [f(band) for f in (np.mean, np.std, lambda b: np.mean(b**2)) for band in bands]


def pyramid_statistics(grey):
    deviations = []
    for _ in range(5):
        grey, *bands = haar(grey)
        deviations += [band.std() for band in bands]
    return [*deviations, grey.std()]


def texture_statistics(image, blocks):
    return np.concatenate(
        [
            *(gradient_statistics(luma(block)) for block in blocks),
            *(glcm_statistics(luma(block).astype(np.uint8)) for block in blocks),
            *(detail_statistics(block) for block in blocks),
            pyramid_statistics(luma(image)),
            *([each.mean(), each.std()] for each in gabor_maps(luma(image))),
        ]
    )


def residual_cooccurrence(image, variant="pairs", min_max=True):
    image = image.astype(float)
    shares = []
    for channel in (*np.moveaxis(image, 2, 0), image.max(axis=2), luma(image)):
        here = channel[:-1, :-1]
        g = np.sqrt((here - channel[:-1, 1:]) ** 2 + (here - channel[1:, :-1]) ** 2)
        if min_max:
            g = (g - g.min()) / np.ptp(g) * 255 if np.ptp(g) > 1e-9 else np.zeros_like(g)
        levels = (np.clip(np.round(g[:, :-1] - g[:, 1:]), -2, 2) + 2).astype(np.uint8)
        counted = _pairs(levels) if variant == "pairs" else [_triples(levels)]
        shares += [counts.ravel() / counts.sum() for counts in counted]
    return np.concatenate(shares)


def _neighbours(levels, steps):
    """Level 5 marks what lies outside."""
    height, width = levels.shape
    padded = np.pad(levels, 2, constant_values=5)
    return [padded[2 + y * steps :, 2 + x * steps :][:height, :width] for y, x in DIRECTIONS]


def _pairs(levels):
    near, far = _neighbours(levels, 1), _neighbours(levels, 2)
    return [
        sum(np.bincount((a * 6 + b).ravel(), minlength=36) for a, b in pairs).reshape(6, 6)[:5, :5]
        for pairs in (product([levels], near), product([levels], far), product(near, far))
    ]


def _triples(levels):
    runs = zip(_neighbours(levels, 1), _neighbours(levels, 2), strict=True)
    counts = sum(np.bincount((levels * 36 + b * 6 + c).ravel(), minlength=216) for b, c in runs)
    counts = counts.reshape(6, 6, 6)
    return np.array(
        [
            counts[a, b, c] + (counts[c, b, a] if a != c else 0)
            for a, b, c in product(range(5), repeat=3)
            if a <= c
        ]
    )
