"""From the colours that files hold to 8-bit sRGB."""

import io
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facevet.core.errors import MediaError
from facevet.core.types import Pixels

PQ, HLG = 16, 18
"""The transfer functions of HDR video, by their codes in ITU-T H.273."""

_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_LEVELS = 4096
_HIGHLIGHTS = 4.0


def srgb_pixels(image: Image.Image) -> Pixels:
    """Alpha is dropped, not blended: what lies beneath it is what a face matcher would see."""
    if image.mode == "F":
        raise MediaError(
            "Its pixels are floats, whose range is unknown. Save it with 8 or 16 bits."
        )
    if image.mode.startswith("I"):
        image = Image.fromarray((np.clip(np.asarray(image), 0, 65535) >> 8).astype(np.uint8))
    profile = image.info.get("icc_profile")
    if image.mode == "P":
        image = image.convert("RGBA")  # Straight to RGB, a transparent palette draws a warning.
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    if transform is not None:
        image = transform.apply(image)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """None for a profile that is sRGB already or, as viewers treat it, one that can't be used."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.NOCACHE | ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )  # fmt: skip
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        probe = (np.indices((4, 4, 4)).reshape(3, 8, 8).T * 64 + 32).astype(np.uint8)
        moved = np.asarray(transform.apply(Image.fromarray(probe)), dtype=int) - probe
        if np.abs(moved).max() <= 2:
            return None
    return transform


def tone_map(signal: NDArray[np.uint16], transfer: int) -> Pixels:
    """An HDR frame in BT.2020 as an ordinary camera would have shown it."""
    light = cv2.transform(_to_light(transfer)[signal >> 4], _BT2020_TO_BT709)
    levels = np.clip(light, 0, _HIGHLIGHTS, out=light)
    return _to_display()[(cv2.sqrt(levels / _HIGHLIGHTS) * (_LEVELS - 1)).astype(np.uint16)]


@cache
def _to_light(transfer: int) -> NDArray[np.float32]:
    """The curves of ITU-R BT.2100, scaled so that reference white (203 cd/m2) is 1."""
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        nits = 1e4 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.27739
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1e3 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return (nits / 203).astype(np.float32)


@cache
def _to_display() -> Pixels:
    """From the square root of light to 8 bits. Highlights bend towards white; skin stays put."""
    light = np.linspace(0, 1, _LEVELS) ** 2 * _HIGHLIGHTS
    knee = 0.75
    bent = np.where(light < knee, light, knee + (1 - knee) * np.tanh((light - knee) / (1 - knee)))
    return np.round(255 * bent ** (1 / 2.4)).astype(np.uint8)
