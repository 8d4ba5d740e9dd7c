"""Principal components, of tables that need not fit in memory."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import Floats, Numbers, Table

EXACT_VALUES = 40_000_000
"""A larger table has only its leading components found, a block of rows at a time."""
MAX_VALUES = 200_000_000
"""The most that is held at once, as a table or as axes. An ONNX file ends at 2 GB."""
_RANK_TOLERANCE = 1e-10
_SPARE_AXES = 30
_ITERATIONS = 4


@dataclass(frozen=True)
class Pca:
    """Mean-centred, with no scaling or whitening."""

    mean: Floats
    axes: NDArray[np.float32]
    """One kept component a row: the eigenfaces, where the features are pixels."""
    eigenvalues: Floats
    """Of every component found, kept or not, largest first. None is zero."""
    total_variance: float

    @classmethod
    def fit(cls, table: Table, count: int | None, seed: int) -> Self:
        """Keep `count` components, or all for None, but no more than the table's rank."""
        mean = table.mean()
        centred = table.then(lambda block: block - mean)
        rows, width = len(table), len(mean)
        if min(count or rows, rows) * width > MAX_VALUES:
            raise TrainingError(
                f"That many components of {rows:,} rows of {width:,} values don't fit in memory. "
                f"Set learner.pca.components to a count from 1 to {MAX_VALUES // width:,}."
            )
        if count is None or rows * width <= EXACT_VALUES or count + _SPARE_AXES >= rows:
            squares, axes, total = _exact(centred.read(), count)
        else:
            squares, axes, total = _leading(centred, count, seed)
        if not len(squares):
            raise TrainingError(
                "PCA needs faces that differ, and those it was given are all alike. "
                "Add data, or set learner.pca.fit_on=all."
            )
        # The sign of an axis is arbitrary. This one is the same for pixels and for their DCT.
        first = centred.take(np.arange(1)).read()[0]
        axes *= np.where(axes @ first < 0, -1, 1)[:, np.newaxis]
        return cls(mean, axes.astype(np.float32), squares / rows, total / rows)

    @property
    def cumulative_variance(self) -> Floats:
        return np.cumsum(self.eigenvalues) / self.total_variance

    @property
    def kaiser_count(self) -> int:
        return int(np.sum(self.eigenvalues > 1))

    def count_reaching(self, share: float) -> int:
        return min(int(np.searchsorted(self.cumulative_variance, share)) + 1, len(self.eigenvalues))

    def keeping(self, count: int) -> Self:
        return replace(self, axes=self.axes[:count])

    def apply(self, features: Numbers) -> Numbers:
        return (features - self.mean) @ self.axes.T

    def reconstruct(self, features: Floats) -> Floats:
        return self.apply(features) @ self.axes + self.mean


def _exact(centred: Floats, count: int | None) -> tuple[Floats, Floats, float]:
    """Sums of squares along each axis, the first `count` axes, and the total sum of squares."""
    wide = centred.shape[1] > len(centred)
    products = centred @ centred.T if wide else centred.T @ centred
    squares, vectors = _nonzero_eigenpairs(products)
    axes = vectors[:count]
    if wide:
        axes = axes / np.sqrt(squares[:count, np.newaxis]) @ centred
    return squares, axes, float(np.trace(products))


def _leading(centred: Table, count: int, seed: int) -> tuple[Floats, Floats, float]:
    """The same by randomised subspace iteration (Halko, Martinsson and Tropp 2011)."""
    random, width = np.random.default_rng(seed), centred.width
    basis, total = np.zeros((width, min(count + _SPARE_AXES, width))), 0.0
    for block in centred.blocks():
        basis += block.T @ random.standard_normal((len(block), basis.shape[1]))
        total += float(np.vdot(block, block))
    for _ in range(_ITERATIONS):
        directions, basis = np.linalg.qr(basis).Q, np.zeros_like(basis)
        for block in centred.blocks():
            basis += block.T @ (block @ directions)
    squares, vectors = _nonzero_eigenpairs(directions.T @ basis)
    return squares[:count], vectors[:count] @ directions.T, total


def _nonzero_eigenpairs(symmetric: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(symmetric)
    order = np.flatnonzero(values > _RANK_TOLERANCE * values[-1])[::-1]
    return values[order], vectors.T[order]
