"""Synthetic face swaps: self-blends (Shiohara and Yamasaki 2022), shaped like swappers' work.

A swapper makes a small face, may restore it, matches its colours and blends it back.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from facevet.synthesis import paint
from facevet.synthesis.chance import Canvas, Chance
from facevet.synthesis.framing import View


def synthetic_swap(view: View, donor: View, chance: Chance) -> View:
    """The view with its own face, or the donor's where the poses agree, blended in."""
    mask = _mask(view, chance)
    borrowed = _fitted(donor, view) if chance.happens(0.4) else None
    face = (
        _reshaped(view, chance)
        if borrowed is None
        else _colour_matched(borrowed, view, mask, chance)
    )
    face = _regenerated(face, view.face_side, chance, must=borrowed is None)
    if chance.happens(0.6):
        gain = chance.colour(0.96, 1.04) * chance.between(0.88, 1.12)
        lift = face.mean() * (1 - gain.mean()) + chance.colour(-0.015, 0.015) + chance.within(0.03)
        face = paint.recoloured(face, gain, lift, chance.between(0.75, 1.15))
    opacity = 1 if chance.happens(0.75) else chance.between(0.6, 1)
    return replace(view, picture=paint.over(face, view.picture, mask * opacity))


def softened(view: View, chance: Chance) -> View:
    """A swapper's losses on the whole picture, so that only their unevenness marks a swap."""
    picture = view.picture
    if chance.happens(0.15):
        picture = _coarse(picture, view.face_side, chance.log_between(48, 160), chance)
    return replace(view, picture=picture)


def _regenerated(face: Canvas, face_side: float, chance: Chance, must: bool) -> Canvas:
    if not chance.happens(0.9 if must else 0.7):
        return face
    pixels_across = min(chance.log_between(30, 128), face_side * chance.between(0.4, 0.8))
    face = _coarse(face, face_side, pixels_across, chance)
    if chance.happens(0.4):
        # Restorers and autoencoders alike give waxy skin; restorers add crisp edges to it.
        for _ in range(chance.whole(1, 2)):
            face = cv2.bilateralFilter(face, 7, chance.between(0.04, 0.12), face_side / 40)
    if chance.happens(0.35):
        face = paint.sharpened(
            face, face_side * chance.between(0.006, 0.02), chance.between(0.6, 2)
        )
        face = face + paint.rgb(chance.grain(len(face))[..., 0].copy()) * chance.between(0, 0.012)
    return face


def _coarse(picture: Canvas, face_side: float, pixels_across: float, chance: Chance) -> Canvas:
    side = len(picture)
    small = paint.resized(picture, min(round(side * pixels_across / face_side), side))
    method = chance.pick([cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    return cv2.resize(small, (side, side), interpolation=method)


def _reshaped(view: View, chance: Chance) -> Canvas:
    """The same face with slightly other proportions, as another identity would have."""
    x, y = paint.grid(view.side)
    shifts = []
    for position, middle in zip((x, y), view.face.box.centre, strict=True):
        bumps = chance.field(view.side, chance.whole(4, 8)) * chance.between(0, 0.016)
        shifts.append(
            (bumps + chance.within(0.02)) * view.face_side
            + (position - middle) * chance.within(0.05)
        )
    return paint.displaced(view.picture, *shifts)


def _fitted(donor: View, view: View) -> Canvas | None:
    """The donor's face on the view's landmarks, unless their poses differ too much."""
    source, target = (np.array(each.face.landmarks, np.float32) for each in (donor, view))
    rows = np.column_stack([source, np.ones(len(source))])
    matrix = np.linalg.lstsq(rows, target)[0]
    if np.abs(rows @ matrix - target).max() > 0.05 * view.face_side:
        return None
    size = view.side, view.side
    return cv2.warpAffine(donor.picture, matrix.T, size, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)


def _colour_matched(face: Canvas, view: View, mask: Canvas, chance: Chance) -> Canvas:
    if chance.happens(0.6):
        reach = view.face_side * chance.between(0.06, 0.25)
        return (
            face
            * (paint.blurred(view.picture, reach) + 0.03)
            / (paint.blurred(face, reach).clip(0) + 0.03)
        )
    inside = (mask > mask.max() / 2).astype(np.uint8)
    mean, spread = (value.ravel() for value in cv2.meanStdDev(face, mask=inside))
    wanted_mean, wanted_spread = (
        value.ravel() for value in cv2.meanStdDev(view.picture, mask=inside)
    )
    gain = ((wanted_spread + 0.02) / (spread + 0.02)).clip(0.4, 1.6)
    return paint.recoloured(face, gain, wanted_mean - gain * mean)


def _mask(view: View, chance: Chance) -> Canvas:
    """From brows to chin, or only the features, or the plain rectangle of early swappers."""
    left_eye, right_eye, _, left_mouth, right_mouth = np.array(view.face.landmarks)
    eyes, mouth = (left_eye + right_eye) / 2, (left_mouth + right_mouth) / 2
    down = mouth - eyes
    across = np.array([down[1], -down[0]]) / max(math.hypot(*down), 1) * view.face.box.width
    middle = (eyes + mouth + 2 * np.array(view.face.box.centre)) / 4
    middle += down * np.dot(eyes - middle, down) / max(np.dot(down, down), 1)
    brow, half = chance.between(0.3, 0.85), chance.between(0.34, 0.48)
    chin, jaw = chance.between(1.25, 1.7), half * chance.between(0.65, 0.95)
    if chance.happens(0.18):
        outline = [(half, -brow), (half, chin)]
    else:
        outline = [
            (half * 0.6, -brow),
            (half, -brow * 0.5),
            (half, 0.35),
            (jaw, 1),
            (jaw * 0.45, chin),
        ]
    outline += [(-x, y) for x, y in reversed(outline)]
    shaken = np.array(outline) + chance.generator.normal(0, [0.012, 0.03], (len(outline), 2))
    mask = paint.polygon(view.side, middle + shaken @ np.array([across, down]))
    return paint.blurred(mask, view.face_side * chance.log_between(0.008, 0.08))
