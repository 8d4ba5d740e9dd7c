"""Finding the camera's own picture inside bars, borders, captions, slides and call grids.

A liveness model takes any frame around a face for a screen's bezel. One that software drew gives
itself away: its edge is a step of a pixel or two that stays on one row or column, and beyond the
edge lies one flat colour or a heavy blur. An edge that a camera saw is softer and never level.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from facevet.core.types import Box, Pixels

_LINES = 64
"""How many lines across an edge are read."""
_SPACING = np.linspace(0, 1, _LINES)
_LEAST_STEP = 5
_AROUND = np.array([[1, 1, 0, 0, 0, 1, 1]], np.uint8)
_BLEED = 2
"""Pixels into which scaling and compression smear the frame."""

# The share of a side that must step, and of its contrasting lines that must step just there. The
# plainer the outside is, the less is asked: a picture may have its frame's colour in places.
_BESIDE_A_FLAT_COLOUR, _BESIDE_A_BLUR, _BESIDE_A_PICTURE = (0.12, 0.5), (0.25, 0.6), (0.75, 0.93)
_NEVER = (2, 2)
_SHORT_EDGE = 160
"""In a picture that was scaled down, a real edge of fewer pixels looks sharp and level too. So
only a wide, flat colour makes it a drawn one."""


def picture_around(pixels: Pixels, face: Box) -> Box:
    """The smallest rectangle around a face whose every side is a drawn edge or the image's own."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    (x, y), turned = face.centre, grey.T
    left, right = _candidates(grey, x, face.width, y, face.height)
    top, bottom = _candidates(turned, y, face.height, x, face.width)
    # A side that fails moves outwards, which lengthens its neighbours: so all are tried again.
    while (
        _drop_false(grey, left, -1, top[0], bottom[0])
        or _drop_false(grey, right, 1, top[0], bottom[0])
        or _drop_false(turned, top, -1, left[0], right[0])
        or _drop_false(turned, bottom, 1, left[0], right[0])
    ):
        pass
    x0, x1 = _inside(grey, left[0], right[0], (face.x, face.x + face.width), top[0], bottom[0])
    y0, y1 = _inside(turned, top[0], bottom[0], (face.y, face.y + face.height), x0, x1)
    return Box(x0, y0, max(x1 - x0, 1), max(y1 - y0, 1))


def _candidates(
    grey: Pixels, x: float, face_width: int, y: float, face_height: int
) -> tuple[list[int], list[int]]:
    """Columns before and after the face that may be edges, nearest first, then the image's own."""
    lines = _lines(grey, (y - face_height, y + face_height), (0, len(grey)))
    columns = np.flatnonzero(_steps_as(_BESIDE_A_FLAT_COLOUR, lines)).tolist()
    before = [column for column in reversed(columns) if column < x - face_width / 3]
    after = [column for column in columns if column > x + face_width / 3]
    return [*before, 0], [*after, grey.shape[1]]


def _drop_false(grey: Pixels, side: list[int], outwards: int, top: int, bottom: int) -> bool:
    """Drop a side's nearest candidate unless it is a drawn edge from `top` to `bottom`."""
    if len(side) == 1:
        return False
    lines = _lines(grey, (top, bottom - 1))
    if _steps_as(_beyond(lines, side[0], outwards, bottom - top), lines)[side[0]]:
        return False
    del side[0]
    return True


def _inside(
    grey: Pixels, left: int, right: int, face: tuple[int, int], top: int, bottom: int
) -> tuple[int, int]:
    """The picture's columns. Bars come in pairs, so one edge gives away its mirror image."""
    width = grey.shape[1]
    if (left == 0) != (right == width):
        mirror, outwards = (width - left, 1) if left else (width - right, -1)
        beyond = _beyond(_lines(grey, (top, bottom - 1)), mirror, outwards, 6 * width)
        if beyond <= _BESIDE_A_BLUR and (mirror >= face[1] if left else mirror <= face[0]):
            left, right = sorted((mirror, left or right))
    return left and left + _BLEED, right - _BLEED * (right < width)


def _beyond(lines: Pixels, edge: int, outwards: int, length: int) -> tuple[float, float]:
    """What lies outside an edge, as far as a sixth of its length."""
    outside = lines[:, edge::outwards][:, _BLEED : max(length // 6, 8)].astype(int)
    is_short = length < _SHORT_EDGE
    near = np.sort(lines[:, edge::outwards][:, _BLEED : length // 2 if is_short else 7], None)
    if near.size and np.abs(near - float(near[near.size // 2])).mean() < (1.5 if is_short else 3):
        return _BESIDE_A_FLAT_COLOUR
    if is_short:
        return _NEVER
    detail = np.abs(np.diff(outside[:, 6::2], 2)).max(axis=1, initial=0)
    return (
        _BESIDE_A_BLUR if outside.shape[1] > 10 and np.mean(detail > 4) < 0.1 else _BESIDE_A_PICTURE
    )


def _lines(grey: Pixels, *spans: tuple[float, float]) -> Pixels:
    """`_LINES` rows from the top to the bottom of each span."""
    inside = ([min(max(row, 0), len(grey) - 1) for row in span] for span in spans)
    rows = np.concatenate([top + (bottom - top) * _SPACING for top, bottom in inside])
    return np.ascontiguousarray(grey[rows.astype(int)])


def _steps_as(asked: tuple[float, float], lines: Pixels) -> NDArray[np.bool_]:
    """For each column, whether enough lines of a span step there, twice as much as nearby."""
    padded = cv2.copyMakeBorder(lines, 0, 0, 1, 1, cv2.BORDER_REPLICATE)
    step = cv2.absdiff(padded[:, 2:], padded[:, :-2])
    nearby = cv2.dilate(step, _AROUND)

    def count(marked: NDArray[np.bool_]) -> Pixels:
        return marked.view(np.uint8).reshape(-1, _LINES, lines.shape[1]).sum(1, np.uint8)

    stepping = count((step >= _LEAST_STEP) & (step // 2 >= nearby))
    contrasting = count(np.maximum(step, nearby) >= _LEAST_STEP)
    return (stepping >= np.maximum(asked[0] * _LINES, asked[1] * contrasting)).any(axis=0)
