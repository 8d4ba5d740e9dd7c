"""The only path from a frame and a face to a model's input."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from facevet.inputs.regions import alignment, crop_region
from facevet.inputs.resizing import resize
from facevet.inputs.spec import InputSpec
from facevet.types import Face, Pixels


def cut(pixels: Pixels, face: Face, spec: InputSpec) -> Pixels:
    """The crop that `spec` describes, before any feature function."""
    if spec.crop == "aligned":
        size = (spec.size, spec.size)
        warped = cv2.warpAffine(
            pixels, alignment(face, spec), size, borderMode=cv2.BORDER_REPLICATE
        )
        return _in_colour(warped, spec)
    x, y, width, height = crop_region(pixels.shape, face, spec)
    return resize(_in_colour(pixels[y : y + height, x : x + width], spec), spec.size, spec.resize)


def spare_resolution(frame_shape: tuple[int, ...], face: Face, spec: InputSpec) -> float:
    """How many times the frame could be reduced and still be as fine as the crop.

    Feature functions measure the camera's own pixels, so they have none to spare.
    """
    if spec.feature is not None:
        return 1.0
    if spec.crop == "aligned":
        return 1 / math.hypot(*alignment(face, spec)[0, :2])
    region = crop_region(frame_shape, face, spec)
    return min(region.width, region.height) / spec.size


def featurise(crop: Pixels, spec: InputSpec) -> np.ndarray:
    """What the model receives for a crop."""
    if spec.feature is None:
        return crop
    from facevet.features.registry import compute_feature

    return compute_feature(spec.feature.name, spec.feature.version, crop, spec.feature.parameters)


def prepare(pixels: Pixels, face: Face, specs: Mapping[str, InputSpec]) -> dict[str, np.ndarray]:
    """Every named input of a model for one face, without a batch axis."""
    return {name: featurise(cut(pixels, face, spec), spec) for name, spec in specs.items()}


def _in_colour(pixels: Pixels, spec: InputSpec) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if spec.colour == "grey" else pixels
