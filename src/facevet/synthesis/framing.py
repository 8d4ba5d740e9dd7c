"""Square views of a face at chosen distances and tilts."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from facevet.core.types import Box, Face
from facevet.synthesis.chance import Canvas, Chance
from facevet.synthesis.paint import to_canvas
from facevet.synthesis.scenes import Scene

_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]


@dataclass(frozen=True)
class View:
    """A square picture, its face, and a mask of the person if the scene has one."""

    picture: Canvas
    face: Face
    person: Canvas | None = None

    @property
    def side(self) -> int:
        return len(self.picture)

    @property
    def face_side(self) -> float:
        return math.sqrt(self.face.box.area)


def view_of(scene: Scene, context: float, side: int, chance: Chance) -> View:
    """A view `context` faces wide, or as wide as the scene allows, mirrored half the time."""
    height, width = scene.pixels.shape[:2]
    extent = round(min(context * scene.face_side, width, height))
    # A face near a frame's edge lies off the middle of its crop.
    stray = max(extent - 1.3 * scene.face_side, 0) * (0.45 if chance.happens(0.25) else 0.04)
    x, y = (
        min(max(round(middle - extent / 2 + chance.within(stray)), 0), limit - extent)
        for middle, limit in zip(scene.face.box.centre, (width, height), strict=True)
    )
    mirrored = chance.happens(0.5)
    method = cv2.INTER_AREA if side < extent else cv2.INTER_CUBIC

    def cut(pixels: np.ndarray) -> Canvas:
        square = cv2.resize(
            pixels[y : y + extent, x : x + extent], (side, side), None, 0, 0, method
        )
        return to_canvas(cv2.flip(square, 1) if mirrored else square)

    scale = side / extent
    matrix = np.array([[scale, 0, -x * scale], [0, scale, -y * scale], [0, 0, 1]])
    if mirrored:
        matrix = np.array([[-1, 0, side], [0, 1, 0], [0, 0, 1]]) @ matrix
    person = None if scene.person is None else cut(scene.person)
    return View(cut(scene.pixels), moved(scene.face, matrix), person)


def tilt(view: View, chance: Chance, degrees: float, skew: float) -> np.ndarray:
    """A homography that turns a view about its face and leans it away."""
    turn = cv2.getRotationMatrix2D(
        view.face.box.centre, chance.within(degrees) * chance.between(0, 1), 1.02
    )
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * view.side
    shifts = chance.generator.uniform(-skew, skew, (4, 2)) * view.side
    lean = cv2.getPerspectiveTransform(corners, np.float32(corners + shifts))
    return lean @ np.vstack([turn, [0, 0, 1]])


def warped(picture: Canvas, matrix: np.ndarray) -> Canvas:
    return cv2.warpPerspective(picture, matrix, picture.shape[:2], borderMode=cv2.BORDER_REFLECT)


def moved(face: Face, matrix: np.ndarray) -> Face:
    """The face under a homography. Its box stays upright, as a detector's does."""
    points = np.array([face.box.centre, *face.landmarks], np.float64)
    centre, *landmarks = cv2.perspectiveTransform(points[None], matrix)[0].tolist()
    determinant = np.linalg.det(matrix[:2, :2])
    if determinant < 0 and landmarks:
        landmarks = [landmarks[index] for index in _MIRRORED_LANDMARKS]
    width, height = (math.sqrt(abs(determinant)) * length for length in face.box[2:])
    box = Box(*map(round, (centre[0] - width / 2, centre[1] - height / 2, width, height)))
    return Face(box, tuple((x, y) for x, y in landmarks))


def backdrop(picture: np.ndarray, side: int, chance: Chance) -> Canvas:
    """A random square of a picture."""
    height, width = picture.shape[:2]
    extent = max(round(min(height, width) * chance.between(0.35, 1)), 1)
    x, y = chance.whole(0, width - extent), chance.whole(0, height - extent)
    square = cv2.resize(picture[y : y + extent, x : x + extent], (side, side))
    return to_canvas(cv2.flip(square, 1) if chance.happens(0.5) else square)
