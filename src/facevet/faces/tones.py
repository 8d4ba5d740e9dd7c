"""Apparent skin tone, for measuring and balancing errors. No verdict depends on it.

It is the individual typology angle (Chardon et al. 1991) of the cheeks, which lighting moves as
much as skin does.
"""

import math

import cv2
import numpy as np

from facevet.core.types import Box, Pixels

LOWEST_DEGREES = {"light": 41, "medium": 10, "brown": -30, "dark": -90}


def apparent_tone(pixels: Pixels, box: Box) -> str:
    angle = _typology_angle(pixels, box)
    return next(tone for tone, lowest in LOWEST_DEGREES.items() if angle > lowest)


def _typology_angle(pixels: Pixels, box: Box) -> float:
    x, y = (
        max(round(corner + share * length), 0)
        for corner, share, length in ((box.x, 0.2, box.width), (box.y, 0.48, box.height))
    )
    cheeks = pixels[y : y + max(box.height // 6, 1), x : x + round(box.width * 0.6)]
    lab = cv2.cvtColor(cheeks.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lightness, _, yellowness = np.median(lab, axis=(0, 1))
    return math.degrees(math.atan2(lightness - 50, max(yellowness, 1)))
