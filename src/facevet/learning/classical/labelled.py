"""Features with their labels and groups, and folds that keep each group whole."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facevet.learning.classical.blocks import Indices, Table
from facevet.protocols import deal_groups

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
        folds = deal_groups(self.labels, self.groups, count, seed)
        held = [folds == fold for fold in np.unique(folds)]
        if any(len(np.unique(self.labels[~rows])) < 2 for rows in held):
            return []
        return [
            (self.take(np.flatnonzero(~rows)), self.take(np.flatnonzero(rows))) for rows in held
        ]
