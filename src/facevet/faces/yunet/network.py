"""Running the detector once, at the size it is given."""

import os
import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from facevet.core.threads import usable_cores
from facevet.core.types import Pixels
from facevet.faces.yunet import weights
from facevet.faces.yunet.graph import STRIDES, build_graph

Detections = NDArray[np.float64]
"""One row a face: x, y, width, height, five landmarks as x and y, and confidence."""
Detector = Callable[[Pixels], Detections]

_LEAST_CONFIDENCE = 0.5
_MOST_OVERLAP = 0.3
_CPU_AVX2 = 11  # OpenCV's code for it.
_YUFACE_LOCK = threading.Lock()


def load_detector() -> Detector:
    """The detector from the file that the environment names, else from `yuface`, else the hub."""
    return _load(os.environ.get(weights.FILE_VARIABLE))


@cache
def _load(named_file: str | None) -> Detector:
    # OpenCV counts the cores without knowing of every CPU quota.
    if cv2.getNumThreads() > usable_cores():
        cv2.setNumThreads(usable_cores())
    layers = weights.file_weights(Path(named_file)) if named_file else weights.yuface_weights()
    if layers is None and find_spec("yuface") and cv2.checkHardwareSupport(_CPU_AVX2):
        return detect_with_yuface
    graph = build_graph(layers or weights.downloaded_weights())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # It would plan anew for each size of picture.
    # The arena stays on and is never shrunk. glibc can't reuse the aligned blocks that it would get
    # back, so the heap would grow with every picture of a new size.
    return partial(_detect, onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]))


def detect_with_yuface(pixels: Pixels) -> Detections:
    """For its build for Windows, whose weights we can't read. Without AVX2 it kills the process."""
    import yuface

    with _YUFACE_LOCK:
        percents, boxes, landmarks = yuface.detect(
            cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), _LEAST_CONFIDENCE
        )
    # Its coordinates are cut off, not rounded.
    return np.column_stack([boxes + 0.5, landmarks[:, :10] + 0.5, percents / 100])


def _detect(session: onnxruntime.InferenceSession, pixels: Pixels) -> Detections:
    height, width = pixels.shape[:2]
    batch = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.uint8)
    batch[0, :, :height, :width] = cv2.split(pixels)  # Quicker than NumPy transposes.
    maps = session.run(None, {"pixels": batch})
    found = _decode(np.hstack([level.reshape(16, -1) for level in maps]), _cells(*batch.shape[2:]))
    kept = cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, 14].tolist(), 0, _MOST_OVERLAP)
    return found[list(kept)]


@lru_cache(maxsize=16)
def _cells(height: int, width: int) -> NDArray[np.int16]:
    """The column, row and stride of each cell of the network's maps."""
    levels = (np.mgrid[n : n + 1, : height // n, : width // n].reshape(3, -1) for n in STRIDES)
    return np.hstack(list(levels))[::-1].T.astype(np.int16)


def _decode(outputs: NDArray[np.float32], cells: NDArray[np.int16]) -> Detections:
    # The geometric mean of the sigmoids of the class and objectness logits.
    doubled = 1 + np.tanh(outputs[0:6:5] / 2)
    confidence = np.sqrt(doubled[0] * doubled[1]) / 2
    chosen = np.flatnonzero(confidence > _LEAST_CONFIDENCE)
    values, cells = outputs[:, chosen].T.astype(np.float64), cells[chosen]
    origins, sizes = cells[:, :2], np.exp(values[:, 3:5])
    corners = origins + values[:, 1:3] - sizes / 2
    landmarks = cells[:, [0, 1] * 5] + values[:, 6:]
    places = np.hstack([corners, sizes, landmarks]) * cells[:, 2:]
    return np.column_stack([places, confidence[chosen]])
