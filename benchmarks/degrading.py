"""Ways to degrade a picture, and the labelled frames to try them on."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facevet.core.types import Box, Pixels, Sample
from facevet.datasets import read_datasets
from facevet.faces.detection import detect_faces
from facevet.media.opening import open_clip
from facevet.media.sampling import Sampling
from facevet.protocols import thin

Degradation = Callable[[Pixels, Box], Pixels]
_GAMMA = 2.2


def samples_of(data: Sequence[Path], split: str, most: int | None) -> list[Sample]:
    """The samples of that split, and those of data that name no split."""
    return thin([one for one in read_datasets(data) if one.split in (split, None)], most)


def labelled_frames(
    samples: Sequence[Sample], per_video: int = 3
) -> Iterator[tuple[bool, Pixels, Box]]:
    """Whether it is an attack, the frame, and its largest face."""
    for sample in samples:
        with open_clip(sample.path) as clip:
            for frame in clip.frames(Sampling(mode="spread", count=per_video).select(clip)):
                if faces := detect_faces(frame.pixels):
                    yield sample.label == "attack", frame.pixels, faces[0].box


def unchanged(pixels: Pixels, _: Box) -> Pixels:
    return pixels


def jpeg(quality: int) -> Degradation:
    def degrade(pixels: Pixels, _: Box) -> Pixels:
        encoded = io.BytesIO()
        Image.fromarray(pixels).save(encoded, "JPEG", quality=quality)
        return np.asarray(Image.open(encoded))

    return degrade


def scaled(factor: float) -> Degradation:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda pixels, _: cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=method)


def face_width(wanted: int) -> Degradation:
    return lambda pixels, box: scaled(wanted / box.width)(pixels, box)


def blur(share_of_face: float) -> Degradation:
    return lambda pixels, box: cv2.GaussianBlur(pixels, (0, 0), share_of_face * box.width)


def exposure(stops: float) -> Degradation:
    return lambda pixels, _: cv2.convertScaleAbs(pixels, alpha=2 ** (stops / _GAMMA))


def haze(contrast: float) -> Degradation:
    return lambda pixels, _: cv2.convertScaleAbs(pixels, alpha=contrast, beta=140 * (1 - contrast))


def backlight(stops: float) -> Degradation:
    """The room that much brighter, the head and shoulders that much darker, and a veil of glare."""

    def degrade(pixels: Pixels, box: Box) -> Pixels:
        y, x = np.indices(pixels.shape[:2])
        x, y = (x - box.centre[0]) / box.width, (y - box.centre[1]) / box.height
        body = (np.hypot(x / 0.7, y / 0.75) < 1) | (np.abs(x) < 3.2 * y - 1)
        soft = cv2.GaussianBlur(body.astype(np.float32), (0, 0), 0.06 * box.width)[..., None]
        light = (pixels / 255) ** _GAMMA * 2 ** (stops * (1 - 2 * soft))
        return ((light + 0.05 * stops * light.mean()).clip(0, 1) ** (1 / _GAMMA) * 255).astype(
            np.uint8
        )

    return degrade


def noise(levels: float) -> Degradation:
    def degrade(pixels: Pixels, _: Box) -> Pixels:
        grain = np.random.default_rng(0).standard_normal(pixels.shape, np.float32) * levels
        return (pixels + grain).clip(0, 255).astype(np.uint8)

    return degrade


def saturation(kept: float) -> Degradation:
    def degrade(pixels: Pixels, _: Box) -> Pixels:
        grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        return cv2.addWeighted(pixels, kept, grey, 1 - kept, 0)

    return degrade


def cut_by_edge(share_lost: float) -> Degradation:
    return lambda pixels, box: pixels[:, max(round(box.x + share_lost * box.width), 0) :].copy()


def cropped(context: float) -> Degradation:
    def degrade(pixels: Pixels, box: Box) -> Pixels:
        side = round(context * box.area**0.5)
        x, y = (max(round(middle - side / 2), 0) for middle in box.centre)
        return pixels[y : y + side, x : x + side].copy()

    return degrade


def turned(degrees: float) -> Degradation:
    def degrade(pixels: Pixels, box: Box) -> Pixels:
        matrix = cv2.getRotationMatrix2D(box.centre, degrees, 1)
        return cv2.warpAffine(pixels, matrix, pixels.shape[1::-1], borderMode=cv2.BORDER_REFLECT)

    return degrade
