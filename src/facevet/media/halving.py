"""Exact halving, which is OpenCV's quickest way to average a picture down."""

import cv2

from facevet.core.types import Pixels


def halved(pixels: Pixels, most_reduction: float) -> Pixels:
    """Halved as often as leaves it reduced at most `most_reduction` times."""
    while most_reduction >= 2 and min(pixels.shape[:2]) >= 2:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        most_reduction /= 2
    return pixels
