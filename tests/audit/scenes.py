"""Unrelated pictures, and the copies that people make of them."""

import shutil

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from facevet.core.types import Sample
from tests.support.media import save


def scene(seed, width=320, height=240):
    coarse = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def sample(path, label="bona_fide", **fields):
    return Sample(path, label, path.name, "data", **fields)


def photos(folder, seeds, **fields):
    return [
        sample(save(folder / f"{seed}.jpg", scene(seed), quality=90), **fields) for seed in seeds
    ]


def _saved(change, **options):
    def make(original, copy):
        with Image.open(original) as image:
            change(image).save(copy, **{"format": "JPEG", "quality": 80} | options)
        return copy

    return make


_TURNED = Image.Exif()
_TURNED[274] = 6

COPIES = {
    "renamed": shutil.copyfile,
    "recompressed": _saved(Image.Image.copy, quality=30),
    "webp": _saved(Image.Image.copy, format="WEBP"),
    "halved": _saved(lambda image: image.reduce(2)),
    "stretched": _saved(lambda image: image.resize((400, 400))),
    "grey": _saved(ImageOps.grayscale),
    "turned by its tag": _saved(lambda image: image.rotate(90, expand=True), exif=_TURNED),
}
NEAR_COPIES = {
    "mirrored": _saved(ImageOps.mirror),
    "darkened": _saved(lambda image: ImageEnhance.Brightness(image).enhance(0.7)),
}
