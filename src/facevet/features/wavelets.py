"""Statistics of Haar wavelet bands (after Xu et al. 2021)."""

import numpy as np
import pywt
from numpy.typing import NDArray

from facevet.core.types import Pixels
from facevet.features.colour import to_grey
from facevet.features.pictures import require_picture

LEVELS = 5
SMALLEST = 2**LEVELS

_BANDS = ("horizontal", "vertical", "diagonal")
DETAIL_NAMES = tuple(f"haar_{band}_{name}" for name in ("mean", "std", "energy") for band in _BANDS)
PYRAMID_NAMES = (
    *(f"haar{level}_{band}_std" for level in range(1, LEVELS + 1) for band in _BANDS),
    f"haar{LEVELS}_approximation_std",
)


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
    require_picture(image, "any", SMALLEST)
    grey = to_grey(image)
    # No deviation depends on a constant, and without it a flat picture gives exactly 0.
    approximation, *levels = pywt.wavedec2(grey - grey[0, 0], "haar", "symmetric", LEVELS)
    bands = [band for level in reversed(levels) for band in level]
    return np.array([band.std() for band in (*bands, approximation)])
