"""From samples to folds, with people and recordings kept whole."""

from facevet.protocols.cutting import cut_validation, deal_groups, thin
from facevet.protocols.folds import Fold, Overlap, training_fold
from facevet.protocols.groups import block_ids, connect, group_ids, is_ungrouped
from facevet.protocols.registry import PROTOCOLS, make_folds

__all__ = [
    "PROTOCOLS",
    "Fold",
    "Overlap",
    "block_ids",
    "connect",
    "cut_validation",
    "deal_groups",
    "group_ids",
    "is_ungrouped",
    "make_folds",
    "thin",
    "training_fold",
]
