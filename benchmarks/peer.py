"""The peer's pipeline: OpenCV decodes, YuNet detects, and the MiniFASNet pair scores.

    python benchmarks/peer.py WEIGHTS PHOTO...

WEIGHTS is a folder with MiniFASNetV2.onnx and MiniFASNetV1SE.onnx (from
github.com/yakhyo/face-anti-spoofing) and face_detection_yunet_2023mar.onnx, which
FACEVET_FACE_DETECTOR may name instead. Prints each photo's attack score. It imports nothing of
facevet, so that its start-up is its own.
"""

import os
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import cv2
import numpy as np
import onnxruntime

THRESHOLD = 0.5
DETECTOR_FILE = "face_detection_yunet_2023mar.onnx"
_DETECTION_SIDE = 320
_CROP_SIDE = 80
_SCALES = {"MiniFASNetV2.onnx": 2.7, "MiniFASNetV1SE.onnx": 4.0}


class Peer:
    """Pictures are BGR. A higher score means attack; None means no face. For one thread only."""

    def __init__(self, weights: Path, threads: int = 0, detector: Path | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._networks = [
            (onnxruntime.InferenceSession(weights / name, options, ["CPUExecutionProvider"]), scale)
            for name, scale in _SCALES.items()
        ]
        file = detector or os.environ.get("FACEVET_FACE_DETECTOR") or weights / DETECTOR_FILE
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._detector = cv2.FaceDetectorYN.create(str(file), "", (_DETECTION_SIDE,) * 2, 0.6)

    def score_file(self, path: Path) -> float | None:
        return self.score(cv2.imread(str(path)))

    def score(self, bgr: np.ndarray, box: tuple[float, ...] | None = None) -> float | None:
        """Of the face in `box` (x, y, width, height), or else of the largest."""
        box = box or self.largest_face(bgr)
        if box is None:
            return None
        live = []
        for network, scale in self._networks:
            crop = cv2.resize(_grown(bgr, box, scale), (_CROP_SIDE, _CROP_SIDE))
            batch = crop.transpose(2, 0, 1)[np.newaxis].astype(np.float32)
            logits = network.run(None, {network.get_inputs()[0].name: batch})[0][0]
            odds = np.exp(logits - logits.max())
            live.append(odds[1] / odds.sum())
        return 1 - float(np.mean(live))

    def largest_face(self, bgr: np.ndarray) -> tuple[float, ...] | None:
        scale = min(_DETECTION_SIDE / max(bgr.shape[:2]), 1)
        small = cv2.resize(bgr, None, fx=scale, fy=scale)
        self._detector.setInputSize((small.shape[1], small.shape[0]))
        faces = self._detector.detect(small)[1]
        if faces is None:
            return None
        return tuple(max(faces[:, :4], key=lambda box: box[2] * box[3]) / scale)


def _grown(bgr: np.ndarray, box: tuple[float, ...], scale: float) -> np.ndarray:
    """The box grown about its centre, capped by the frame and shifted inside it."""
    x, y, width, height = box
    rows, columns = bgr.shape[:2]
    scale = min(scale, columns / width, rows / height)
    across, down = int(width * scale), int(height * scale)
    left = min(max(round(x + (width - across) / 2), 0), columns - across)
    top = min(max(round(y + (height - down) / 2), 0), rows - down)
    return bgr[top : top + down, left : left + across]


if __name__ == "__main__":
    peer = Peer(Path(sys.argv[1]))
    for photo in sys.argv[2:]:
        print(photo, peer.score_file(Path(photo)), flush=True)
