"""Refitting a model's head to the user's own camera."""

from facevet.adapting.running import adapt
from facevet.adapting.trial import Adaptation

__all__ = ["Adaptation", "adapt"]
