"""From samples to folds, with people and recordings kept whole."""

from facevet.protocols.cutting import cut_validation
from facevet.protocols.folds import Fold, Overlap, training_fold
from facevet.protocols.groups import block_ids, connect, group_ids, is_ungrouped

__all__ = [
    "Fold",
    "Overlap",
    "block_ids",
    "connect",
    "cut_validation",
    "group_ids",
    "is_ungrouped",
    "training_fold",
]
