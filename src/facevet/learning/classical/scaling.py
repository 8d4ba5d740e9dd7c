"""Putting features on one scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facevet.learning.classical.blocks import Floats, Table
from facevet.learning.graph import Value


@dataclass(frozen=True)
class Scaler:
    """A feature that was constant in training has the factor 0, so it stays 0 on any data."""

    offset: Floats
    factor: Floats

    @classmethod
    def standard(cls, table: Table) -> Self:
        mean = table.mean()
        return cls._of(mean, np.sqrt(table.then(lambda block: np.square(block - mean)).mean()))

    @classmethod
    def min_max(cls, table: Table) -> Self:
        lowest, highest = extremes(table)
        return cls._of(lowest, highest - lowest)

    @classmethod
    def _of(cls, offset: Floats, spread: Floats) -> Self:
        varies = spread > np.finfo(np.float32).eps * np.abs(offset)
        return cls(offset, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def apply(self, features: Floats) -> Floats:
        return (features - self.offset) * self.factor

    def undo(self, scaled: Floats) -> Floats:
        return scaled / np.where(self.factor, self.factor, np.inf) + self.offset

    def export(self, features: Value) -> Value:
        return (features - self.offset) * self.factor


def extremes(table: Table) -> tuple[Floats, Floats]:
    """Each feature's lowest and highest value: NaN, if any value is."""
    lowest, highest = np.full(table.width, np.inf), np.full(table.width, -np.inf)
    for block in table.blocks():
        lowest = np.minimum(lowest, block.min(axis=0))
        highest = np.maximum(highest, block.max(axis=0))
    return lowest, highest
