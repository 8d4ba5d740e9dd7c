"""Find the screen in a photo of a phone or tablet."""

from collections.abc import Iterator

import cv2
import numpy as np

from facevet.core.types import Box, Pixels

_LEAST_PIXELS = 3500


def find_screen(pixels: Pixels, device: Box) -> np.ndarray | None:
    """The corners of the largest near-rectangle in the device's box, clockwise from the top left.

    Its limits suit a photo about 500 pixels long.
    """
    reach = np.array(device[2:]) / 2 + 2
    inside = [
        corners
        for corners in _rectangles(pixels)
        if 0.22 < cv2.contourArea(corners) / device.area < 0.88
        and (np.abs(corners - device.centre) <= reach).all()
    ]
    if not inside:
        return None
    corners = max(inside, key=cv2.contourArea)
    across, down = (corners - corners.mean(axis=0)).T
    corners = corners[np.argsort(np.arctan2(down, across))]
    return np.roll(corners, -_sides(corners)[0][:, 0].argmax(), axis=0)


def _rectangles(pixels: Pixels) -> Iterator[np.ndarray]:
    """A dark screen shows by its edges, and a lit one by its brightness."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), 1)
    edges = [cv2.dilate(cv2.Canny(smooth, low, 2.5 * low), np.ones((2, 2))) for low in (20, 60)]
    bright = [(smooth.max(axis=2) > level).astype(np.uint8) for level in (35, 60, 100, 160)]
    for mask in edges + [cv2.morphologyEx(one, cv2.MORPH_CLOSE, np.ones((3, 3))) for one in bright]:
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if (area := cv2.contourArea(contour)) < _LEAST_PIXELS:
                continue
            hull = cv2.convexHull(contour)
            corners = cv2.approxPolyDP(hull, 0.02 * cv2.arcLength(hull, True), True)[:, 0]
            if len(corners) != 4 or not 0.94 < area / cv2.contourArea(corners) < 1.035:
                continue
            ways, lengths = _sides(corners)
            square = np.abs((ways * np.roll(ways, 1, axis=0)).sum(axis=1)).max() < 0.33
            whole = corners.min() >= 2 and (corners < np.subtract(mask.shape[::-1], 2)).all()
            if square and whole and lengths.max() < 2.3 * lengths.min():
                yield corners


def _sides(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each side's direction and length."""
    sides = np.roll(corners, -1, axis=0) - corners
    lengths = np.linalg.norm(sides, axis=1)
    return sides / lengths[:, None], lengths
