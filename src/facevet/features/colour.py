"""Grey levels and colour histograms."""

import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Pixels
from facevet.features.pictures import require_picture

BINS = 16
HISTOGRAM_NAMES = tuple(f"colour_{channel}_{index}" for channel in "rgb" for index in range(BINS))


def to_grey(image: Pixels) -> NDArray[np.float64]:
    """0.299 R + 0.587 G + 0.114 B, not rounded. A grey picture keeps its values."""
    require_picture(image, "any")
    if image.ndim == 2:
        return image.astype(np.float64)
    # Whole weights are exact, so that (100, 100, 100) is 100 and not just below it.
    return image @ np.array([299.0, 587.0, 114.0]) / 1000


def colour_histograms(image: Pixels) -> NDArray[np.float32]:
    """48 values: 16 equal bins for each of R, G and B, each channel summing to 1."""
    require_picture(image, "rgb")
    bins = image.reshape(-1, 3) // (256 // BINS)
    counts = [np.bincount(channel, minlength=BINS) for channel in bins.T]
    return (np.concatenate(counts) / len(bins)).astype(np.float32)
