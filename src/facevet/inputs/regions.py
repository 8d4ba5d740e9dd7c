"""Where in a frame each kind of crop lies."""

import math

import numpy as np
from numpy.typing import NDArray

from facevet.errors import DataError
from facevet.inputs.spec import InputSpec
from facevet.types import Box, Face


def crop_region(frame_shape: tuple[int, ...], face: Face, spec: InputSpec) -> Box:
    """The rectangle of any crop but `aligned`.

    It is capped by the frame and shifted inside it. Padding would draw a border, which is what
    an attack looks like.
    """
    frame_height, frame_width = frame_shape[:2]
    if spec.crop == "frame":
        return Box(0, 0, frame_width, frame_height)
    if spec.crop == "box":
        width = _capped(face.box.width * spec.scale, frame_width)
        height = _capped(face.box.height * spec.scale, frame_height)
    else:
        side = spec.size if spec.crop == "patch" else math.sqrt(face.box.area) * spec.scale
        width = height = _capped(side, min(frame_width, frame_height))
    centre_x, centre_y = face.box.centre
    x = min(max(round(centre_x - width / 2), 0), frame_width - width)
    y = min(max(round(centre_y - height / 2), 0), frame_height - height)
    return Box(x, y, width, height)


def alignment(face: Face, spec: InputSpec) -> NDArray[np.float64]:
    """The 2 x 3 map from the frame to a square in which the eyes are level."""
    if not face.landmarks:
        raise DataError("An aligned crop needs landmarks. Give them, or leave the box out too.")
    left_eye, right_eye, _, *mouth_corners = np.array(face.landmarks, dtype=np.float64)
    eyes, mouth = (left_eye + right_eye) / 2, np.mean(mouth_corners, axis=0)
    across = right_eye - left_eye
    side = spec.scale * max(2 * math.hypot(*across), 1.7 * math.dist(eyes, mouth), 1.0)
    angle = math.atan2(across[1], across[0])
    cos, sin = math.cos(angle), math.sin(angle)
    linear = np.array([[cos, sin], [-sin, cos]]) * spec.size / side
    return np.column_stack([linear, (spec.size - 1) / 2 - linear @ (eyes + mouth) / 2])


def _capped(length: float, limit: int) -> int:
    return min(max(round(length), 1), limit)
