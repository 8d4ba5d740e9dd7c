"""Statistics of grey-level co-occurrence (Haralick, Shanmugam and Dinstein 1973)."""

import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Pixels
from facevet.features.colour import to_grey
from facevet.features.compiling import compiled
from facevet.features.pictures import require_picture

NAMES = tuple(
    f"glcm_{name}" for name in ("contrast", "energy", "homogeneity", "entropy", "correlation")
)
LEVELS = 64


def glcm_statistics(image: Pixels) -> NDArray[np.float64]:
    """Five statistics of how often grey level i lies next to level j, at 64 levels.

    With p the share of each (i, j): contrast sum p (i - j)^2, energy sum p^2, homogeneity
    sum p / (1 + |i - j|), entropy -sum p ln p, and the correlation of i and j. Each is the mean
    over 0, 45, 90 and 135 degrees. A flat picture gives 0, 1, 1, 0, 0.
    """
    require_picture(image, "any", smallest=2)
    grey = image if image.ndim == 2 else to_grey(image).astype(np.uint8)
    return _mean_statistics(np.ascontiguousarray(grey) // (256 // LEVELS))


@compiled
def _mean_statistics(levels: NDArray[np.uint8]) -> NDArray[np.float64]:
    height, width = levels.shape
    total = np.zeros(len(NAMES))
    cells = np.empty(width, np.uint16)
    for down, across in ((0, 1), (1, 1), (1, 0), (1, -1)):
        counts = np.zeros(LEVELS * LEVELS, np.uint32)
        left, pairs = max(-across, 0), width - abs(across)
        for y in range(height - down):
            first, second = levels[y, left:], levels[y + down, left + across :]
            # Two loops, because the first can be vectorised and the second can't.
            for x in range(pairs):
                cells[x] = first[x] * LEVELS + second[x]
            for x in range(pairs):
                counts[cells[x]] += 1
        total += _statistics(counts.reshape(LEVELS, LEVELS), (height - down) * pairs)
    return total / 4


@compiled
def _statistics(counts: np.ndarray, pairs: int) -> NDArray[np.float64]:
    energy = homogeneity = entropy = 0.0
    sum_i = sum_j = sum_ii = sum_jj = sum_ij = 0
    for i in range(LEVELS):
        for j in range(LEVELS):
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
