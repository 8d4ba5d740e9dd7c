"""Is this a real face in front of the camera?"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from facevet.core.errors import FacevetError

if TYPE_CHECKING:
    from facevet.pipeline.checker import Checker, check

__all__ = ["Checker", "FacevetError", "check"]

# ONNX Runtime would report its use to its makers. It reads this once, when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    # Deferred, so that `facevet --help` loads no decoder or runtime.
    if name in __all__:
        return getattr(import_module("facevet.pipeline.checker"), name)
    raise AttributeError(f"module 'facevet' has no attribute {name!r}")
