"""From a recipe and data to one model file."""

from facevet.training.running import Trained, train, train_fold

__all__ = ["Trained", "train", "train_fold"]
