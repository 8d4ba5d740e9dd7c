"""Any data set as a manifest, with frames, crops and annotations on request."""

from facevet.export.pictures import Pictures
from facevet.export.running import export_dataset

__all__ = ["Pictures", "export_dataset"]
