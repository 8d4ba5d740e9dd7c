"""Tables of features, read a few rows at a time so that they need not fit in memory."""

import mmap
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from facevet.learning.graph import Value
from facevet.protocols import deal_groups

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Numbers = TypeVar("Numbers", Floats, Value)
"""A step that takes these both computes and exports."""

BLOCK_VALUES = 8_000_000
TOO_FEW_GROUPS = "needs each class in at least two separate people or recordings"


@dataclass(frozen=True)
class Table:
    """Chosen `rows` of `source`, flattened and passed through `steps` as they are read."""

    source: np.ndarray
    rows: Indices
    steps: tuple[Callable[[Floats], Floats], ...] = ()

    @classmethod
    def of(cls, source: np.ndarray) -> Self:
        return cls(source, np.arange(len(source)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return self.take(np.arange(1)).read().shape[1]

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, rows=self.rows[rows])

    def then(self, step: Callable[[Floats], Floats]) -> Self:
        return replace(self, steps=(*self.steps, step))

    def blocks(self) -> Iterator[Floats]:
        height = max(1, BLOCK_VALUES // self.source[0].size)
        for start in range(0, len(self), height):
            rows = self.rows[start : start + height]
            block = np.asarray(self.source[rows], np.float64).reshape(len(rows), -1)
            _release_pages(self.source)
            for step in self.steps:
                block = step(block)
            yield block

    def mean(self) -> Floats:
        total = np.zeros(self.width)
        for block in self.blocks():
            total += block.sum(axis=0)
        return total / len(self)

    def read(self) -> Floats:
        return np.concatenate(list(self.blocks()))


def _release_pages(source: np.ndarray) -> None:
    """Pages of a mapped file count as the process's memory until they are handed back."""
    owner: object = source
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    # A writable map may hold changes that exist nowhere else.
    if isinstance(owner, mmap.mmap) and memoryview(owner).readonly and sys.platform != "win32":
        owner.madvise(mmap.MADV_DONTNEED)


@dataclass(frozen=True)
class Labelled:
    table: Table
    labels: Indices
    groups: Indices

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.table.take(rows), self.labels[rows], self.groups[rows])

    def with_table(self, table: Table) -> Self:
        return replace(self, table=table)

    def folds(self, count: int, seed: int) -> list[tuple[Self, Self]]:
        """Up to `count` stratified pairs of training and held-out rows.

        There are none unless every pair trains on both classes.
        """
        groups_of_class = (len(np.unique(self.groups[self.labels == label])) for label in (0, 1))
        if min(groups_of_class) < 2:
            return []
        folds = deal_groups(self.labels, self.groups, count, seed)
        held = [folds == fold for fold in np.unique(folds)]
        if any(len(np.unique(self.labels[~rows])) < 2 for rows in held):
            return []
        return [
            (self.take(np.flatnonzero(~rows)), self.take(np.flatnonzero(rows))) for rows in held
        ]
