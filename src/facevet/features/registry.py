"""Feature functions by the name and version that a model card records."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from facevet.errors import ModelError
from facevet.types import Pixels


def compute_feature(
    name: str, version: int, crop: Pixels, parameters: Mapping[str, Any]
) -> np.ndarray:
    raise ModelError(f"Unknown feature {name!r}, version {version}. Upgrade facevet.")
