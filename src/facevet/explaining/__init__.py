"""Maps of what a model looked at, and of what moved its score."""

from facevet.explaining.attention import AttentionMaps
from facevet.explaining.explanation import Explanation, explain
from facevet.explaining.occlusion import OcclusionMap

__all__ = ["AttentionMaps", "Explanation", "OcclusionMap", "explain"]
