"""Finding the faces in a picture of any size.

The detector knows faces of 10 to 300 pixels, so it looks at a small copy first, and at others
only when that leaves doubt.
"""

import cv2
import numpy as np

from facevet.core.errors import MediaError
from facevet.core.types import Box, Face, Pixels
from facevet.faces.geometry import overlap, roll_degrees
from facevet.faces.yunet.network import Detections, load_detector
from facevet.media.halving import halved

MAX_FACES = 300
BYSTANDER_SHARE = 1 / 3
"""Of the largest face's width."""

_FIRST_SIDE, _COARSE_SIDE, _FINEST_SIDE = 320, 128, 1280
_SURELY_FOUND_PIXELS = 18
_LEAST_USEFUL_PIXELS = 36
_EASY_PIXELS = 32
# On webcam frames, upright faces have a confidence above 0.88 but for a few dim ones, faces on
# their side or head reach 0.9, heads turned away 0.85, and furniture and hands 0.8.
_POSSIBLE, _LIKELY, _CLEAR, _PLAIN, _SURELY_UPRIGHT = 0.6, 0.7, 0.8, 0.86, 0.905
_TURNING_GAIN, _TURNING_DOUBT = 0.015, 0.06
_TILE_SIDE = 96


def detect_faces(pixels: Pixels, size: tuple[int, int] | None = None) -> list[Face]:
    """Every face, largest first, in whole pixels. A box may reach outside the picture.

    `size` is the width and height of the picture if `pixels` is a reduced copy of it.
    """
    size = size or (pixels.shape[1], pixels.shape[0])
    found = _look(pixels, _FIRST_SIDE, size, turning=True)
    if _best(found) < _CLEAR:
        # A face may fill the picture, or be a speck in it.
        sides = {min(side, max(size)) for side in (_COARSE_SIDE, _FINEST_SIDE)}
        others = sorted(sides - {min(_FIRST_SIDE, max(size))})
        found = max([found, *(_look(pixels, side, size) for side in others)], key=_best)
    elif (side := _side_for_smaller_faces(found, size)) > _FIRST_SIDE:
        finer = _look(pixels, side, size, turning=_lies_down(found))
        found = finer if _best(finer) >= _CLEAR else found
    faces = sorted(map(_face, _credible(found)), key=lambda face: face.box.area, reverse=True)
    if len(faces) > MAX_FACES:
        raise MediaError(f"It shows more than {MAX_FACES} faces, which is the limit. Crop it.")
    return faces


def _side_for_smaller_faces(found: Detections, size: tuple[int, int]) -> int:
    """How large a copy must be to show every face that could change the verdict."""
    smallest = max(_credible(found)[:, 2].max() * BYSTANDER_SHARE, _LEAST_USEFUL_PIXELS)
    side = max(size) * _SURELY_FOUND_PIXELS / smallest
    return min(int(np.ceil(side / 160)) * 160, _FINEST_SIDE)


def _look(pixels: Pixels, side: int, size: tuple[int, int], turning: bool = False) -> Detections:
    """Detect in a copy whose longer side is at most `side`, and scale the result to `size`."""
    detect = load_detector()
    copy = _shrunk(pixels, side)
    found = detect(copy)
    if turning and _may_be_turned(copy, found):
        turned = (_turned_back(detect(np.rot90(copy, n)), copy.shape, n) for n in (1, 2, 3))
        rival = max(turned, key=_best)
        if _best(rival) > max(_best(found), _CLEAR) + _TURNING_GAIN:
            found = rival
    faint = (found[:, 14] < _CLEAR) & (found[:, 2] < _EASY_PIXELS)
    found[:, :14] *= [pixels.shape[1] / copy.shape[1], pixels.shape[0] / copy.shape[0]] * 7
    if copy is not pixels:
        for row in np.flatnonzero(faint)[:MAX_FACES]:
            found[row] = _look_closer(pixels, found[row])
    found[:, :14] *= [size[0] / pixels.shape[1], size[1] / pixels.shape[0]] * 7
    return found


def _may_be_turned(pixels: Pixels, found: Detections) -> bool:
    """Turning only the main face costs a fifth of turning the picture, and nearly always tells."""
    if _best(found) >= _SURELY_UPRIGHT:
        return False
    main = max(found.tolist(), key=lambda row: row[2] * row[3], default=None)
    if main is None or main[14] < _PLAIN:
        return True
    x, y, width, height = main[:4]
    scale = _TILE_SIDE / (1.6 * max(width, height))
    left, top = (_TILE_SIDE / 2 - scale * centre for centre in (x + width / 2, y + height / 2))
    tile = cv2.warpAffine(pixels, np.array([[scale, 0, left], [0, scale, top]]), (_TILE_SIDE,) * 2)
    turned = np.hstack([np.rot90(tile, turns) for turns in (1, 2, 3)])
    return _best(load_detector()(turned)) > main[14] - _TURNING_DOUBT


def _look_closer(pixels: Pixels, candidate: np.ndarray) -> np.ndarray:
    """A face that was only too small in the copy becomes plain; anything else is dropped."""
    x, y, width, height = candidate[:4]
    left, top = max(round(x - width), 0), max(round(y - height / 2), 0)
    around = pixels[top : round(y + 1.5 * height) + 1, left : round(x + 2 * width) + 1]
    if not around.size:
        return candidate
    copy = _shrunk(around, 4 * _EASY_PIXELS)
    found = load_detector()(copy)
    found[:, :14] *= around.shape[1] / copy.shape[1]
    found[:, :14] += [left, top, 0, 0, *(left, top) * 5]
    plain = found[found[:, 14] >= _PLAIN]
    same = (row for row in plain if overlap(_face(row).box, _face(candidate).box) > 0.4)
    return next(same, np.append(candidate[:14], 0))


def _shrunk(pixels: Pixels, side: int) -> Pixels:
    height, width = pixels.shape[:2]
    scale = side / max(height, width)
    if scale >= 1:
        return pixels
    pixels = halved(pixels, max(height, width) / side)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return pixels if pixels.shape[1::-1] == size else cv2.resize(pixels, size)


def _turned_back(found: Detections, shape: tuple[int, ...], turns: int) -> Detections:
    """From the coordinates of `np.rot90(picture, turns)` to those of the picture."""
    for turn in reversed(range(turns)):
        width = shape[(turn + 1) % 2]
        x, y = found[:, 0:14:2].copy(), found[:, 1:14:2].copy()
        found[:, 0:14:2], found[:, 1:14:2] = width - y, x
        found[:, 0], found[:, 2] = width - y[:, 0] - y[:, 1], y[:, 1]
    return found


def _lies_down(found: Detections) -> bool:
    return roll_degrees(_face(found[found[:, 14].argmax()])) > 60


def _best(found: Detections) -> float:
    return max(found[:, 14].tolist(), default=0.0)


def _credible(found: Detections) -> Detections:
    """A doubtful face is kept only where dropping it could hide the main one."""
    confidence, area = found[:, 14], found[:, 2] * found[:, 3]
    likely = confidence >= _LIKELY
    return found[
        (confidence >= _CLEAR)
        | (confidence >= max(_best(found), _POSSIBLE))
        | (likely & (area >= area[likely].max(initial=0)))
    ]


def _face(row: np.ndarray) -> Face:
    x, y, width, height, *points = np.round(row[:14]).tolist()
    box = Box(int(x), int(y), max(int(width), 1), max(int(height), 1))
    return Face(box, tuple(zip(points[::2], points[1::2], strict=True)), round(float(row[14]), 3))
