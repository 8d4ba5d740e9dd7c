"""Statistics of brightness and edge strength (after Xu et al. 2021)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Pixels
from facevet.features.colour import to_grey

NAMES = ("grey_variance", "sobel_mean", "sobel_variance", "sobel_skewness", "sobel_kurtosis")

# Rounding leaves about 1e-26; one pixel in a million that differs by one level gives 1e-7.
_NO_VARIANCE = 1e-18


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
