"""Features with their labels and groups, and folds that keep each group whole."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from facevet.learning.classical.blocks import Indices, Table

TOO_FEW_GROUPS = "needs each class in at least two separate people or recordings"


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
        count = min(count, len(np.unique(self.groups)), np.bincount(self.labels).max())
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class", UserWarning)
            splits = list(splitter.split(self.labels, self.labels, self.groups))
        if any(np.ptp(self.labels[fitted]) == 0 for fitted, _ in splits):
            return []
        return [(self.take(fitted), self.take(held)) for fitted, held in splits if len(held)]
