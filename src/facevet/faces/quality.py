"""Cheap measures of how well a face can be judged. None depends on a model."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from facevet.core.types import Box, Face, Pixels
from facevet.faces.geometry import eyes_and_mouth, intersection, roll_degrees

MEASURED_PIXELS = 96
"""A face is brought to this size first, so that the measures don't depend on its own."""

_INNER = slice(MEASURED_PIXELS // 8, -MEASURED_PIXELS // 8)
_BLOCK = 8
_BLOCKINESS_SIDE = 256
_NOISE_KERNEL = np.array([1, -2, 1], np.float32)


class Quality(NamedTuple):
    face_pixels: float
    """The box's width."""
    brightness: float
    """Mean grey level of the inner face, 0 to 255."""
    contrast: float
    """Standard deviation of those levels."""
    clipped: float
    """The share of them at 250 or more."""
    sharpness: float
    """Standard deviation of their Laplacian, over the contrast. Exposure hardly moves it."""
    blockiness: float
    """Steps along an 8-pixel grid over the steps elsewhere. About 1 without JPEG blocks."""
    noise: float
    """In grey levels, by Immerkaer's (1996) filter, with the median so that edges don't count."""
    context: float
    """The picture's shorter side over the face's mean side. About 1 for a tight crop."""
    visible: float
    """The share of the face that lies inside the picture."""
    colour: float
    """Mean spread between a pixel's highest and lowest channel. 0 for a grey picture."""
    roll_degrees: float
    """How far the face leans, 0 to 180. 0 without landmarks."""


def measure_quality(pixels: Pixels, face: Face) -> Quality:
    box = face.box
    height, width = pixels.shape[:2]
    frame = Box(0, 0, width, height)
    seen = intersection(box, frame)
    region = pixels[seen.y : seen.y + seen.height, seen.x : seen.x + seen.width]
    if not region.size:
        region = np.zeros((1, 1, 3), np.uint8)
    interpolation = cv2.INTER_AREA if seen.width > MEASURED_PIXELS else cv2.INTER_LINEAR
    small = cv2.resize(region, (MEASURED_PIXELS,) * 2, interpolation=interpolation)[_INNER, _INNER]
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    brightness, contrast = (value.item() for value in cv2.meanStdDev(grey))
    edges = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item()
    residual = cv2.sepFilter2D(grey, cv2.CV_32F, _NOISE_KERNEL, _NOISE_KERNEL)
    # The three differences between channels add up to twice their spread.
    red, green, blue = cv2.split(small)
    apart = sum(cv2.norm(a, b, cv2.NORM_L1) for a, b in ((red, green), (green, blue), (blue, red)))
    measures = Quality(
        face_pixels=face.box.width,
        brightness=brightness,
        contrast=contrast,
        clipped=np.count_nonzero(grey >= 250) / grey.size,
        sharpness=edges / max(contrast, 1),
        blockiness=_blockiness(region),
        noise=np.sort(np.abs(residual), None)[residual.size // 2] / (6 * 0.6745),
        context=min(height, width) / math.sqrt(box.area),
        visible=min(_share_inside(part, frame) for part in (box, _features(face))),
        colour=apart / 2 / grey.size,
        roll_degrees=roll_degrees(face),
    )
    return Quality(*(round(float(value), 3) for value in measures))


def _share_inside(box: Box, frame: Box) -> float:
    return intersection(box, frame).area / box.area


def _features(face: Face) -> Box:
    """From brow to chin, going by the landmarks: the detector ends a box at the picture's edge."""
    if not face.landmarks:
        return face.box
    eyes, mouth = eyes_and_mouth(face)
    width = max(2 * math.dist(*face.landmarks[:2]), 1)
    height = max(2.2 * math.dist(eyes, mouth), 1)
    x, y = (eyes[0] + mouth[0] - width) / 2, (eyes[1] + mouth[1] - height) / 2
    return Box(round(x), round(y), round(width), round(height))


def _blockiness(region: Pixels) -> float:
    """The grid may have any offset, since pictures get cropped and turned."""
    top, left = (max(length - _BLOCKINESS_SIDE, 0) // 2 for length in region.shape[:2])
    middle = region[top : top + _BLOCKINESS_SIDE, left : left + _BLOCKINESS_SIDE]
    if min(middle.shape[:2]) <= 2 * _BLOCK:
        return 1.0
    grey = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY)
    ratios = []
    for rows in (grey, cv2.transpose(grey)):
        count = (len(rows) - 1) // _BLOCK * _BLOCK
        # The root keeps a few real edges from outweighing many small steps.
        steps = np.sqrt(cv2.absdiff(rows[1 : count + 1], rows[:count]), dtype=np.float32)
        sums = steps.reshape(count // _BLOCK, _BLOCK, -1).sum(axis=0).sum(axis=1).tolist()
        by_offset = sorted(total * _BLOCK / steps.size for total in sums)
        ratios.append((by_offset[-1] + 0.1) / (by_offset[_BLOCK // 2] + 0.1))
    return (sum(ratios) / 2) ** 2
