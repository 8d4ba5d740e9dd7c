"""From samples to what a model receives, through the cache and on all cores."""

from facevet.extraction.samples import Extracted, extract, extract_sample

__all__ = ["Extracted", "extract", "extract_sample"]
