"""From the colours that files hold to opaque 8-bit sRGB."""

import io
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facevet.core.errors import MediaError
from facevet.core.types import Pixels

# The codes are those of ITU-T H.273.
_SRGB, _PQ, _HLG = 13, 16, 18
_BT709, _BT2020, _DISPLAY_P3 = 1, 9, 12
_FROM_BT2020 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
_FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
_TO_BT709 = {_BT2020: _FROM_BT2020, _DISPLAY_P3: _FROM_P3}
_LEVELS = 4096
_HIGHLIGHTS = 4.0
_BACKDROP = (128, 128, 128)
"""Viewers put white or black behind a picture. On grey, what either would show is seen."""


class ColourTags(NamedTuple):
    """What a video's tags, or a photo's nclx box or cICP chunk, state."""

    primaries: int = _BT709
    transfer: int = _SRGB

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def needs_converting(self) -> bool:
        return self.is_hdr or self.primaries in _TO_BT709


def srgb_pixels(image: Image.Image, tags: ColourTags) -> Pixels:
    if image.mode == "F":
        raise MediaError(
            "Its pixels are floats, whose range is unknown. Save it with 8 or 16 bits."
        )
    alpha = None
    if image.mode.startswith("I"):
        grey = np.asarray(image)
        if "transparency" in image.info:
            alpha = np.uint8(255) * (grey != image.info["transparency"])
        image = Image.fromarray((np.clip(grey, 0, 65535) >> 8).astype(np.uint8))
    profile = None if tags.needs_converting else image.info.get("icc_profile")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))
    if image.mode not in ("RGB", "CMYK"):
        image = image.convert("RGB")
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    if isinstance(transform, ColourTags):
        tags = transform
    elif transform is not None:
        image = transform.apply(image)
    pixels = converted(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), tags)
    return pixels if alpha is None else flattened(pixels, alpha)


def flattened(pixels: Pixels, alpha: Pixels) -> Pixels:
    """What a viewer shows of a picture that is partly transparent."""
    shown = Image.new("RGB", alpha.shape[::-1], _BACKDROP)
    shown.paste(Image.fromarray(pixels), mask=Image.fromarray(alpha))
    return np.asarray(shown)


@lru_cache(maxsize=8)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """A transform, or the tags that say the same, since `converted` is twice as quick.

    None for a profile that can't be used, which viewers ignore.
    """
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
        shown = np.asarray(transform.apply(Image.fromarray(probe)), dtype=int)
        for tags in ColourTags(), ColourTags(_DISPLAY_P3):
            if np.abs(shown - converted(probe, tags)).max() <= 2:
                return tags
    return transform


def converted(signal: np.ndarray, tags: ColourTags) -> Pixels:
    """An HDR or wide-gamut picture, of 8 or 16 bits, as an ordinary camera would have shown it."""
    if not tags.needs_converting:
        return signal
    # HDR is in BT.2020 unless it says otherwise.
    matrix = np.eye(3) if tags.primaries == _BT709 else _TO_BT709.get(tags.primaries, _FROM_BT2020)
    to_light, to_display = _curves(tags, np.iinfo(signal.dtype).max + 1)
    pixels = np.empty(signal.shape, np.uint8)
    for top in range(0, len(signal), 64):  # In bands, since a large photo's floats take gigabytes.
        band = to_light.take(signal[top : top + 64])  # Indexing would take twice as long.
        light = cv2.transform(band, np.array(matrix) / _HIGHLIGHTS)
        levels = cv2.sqrt(np.clip(light, 0, 1, out=light)) * (_LEVELS - 1) + 0.5
        pixels[top : top + 64] = to_display.take(levels.astype(np.uint16))
    return pixels


@lru_cache(maxsize=8)
def _curves(tags: ColourTags, codes: int) -> tuple[NDArray[np.float32], Pixels]:
    """Tables from a signal to light, in which white is 1, and from light's root to 8 bits."""
    signal = np.linspace(0, 1, codes)
    light = np.linspace(0, 1, _LEVELS) ** 2 * _HIGHLIGHTS
    if tags.is_hdr:
        knee = 0.75  # Highlights bend towards white, and skin stays put.
        bent = knee + (1 - knee) * np.tanh((light - knee) / (1 - knee))
        to_light = _nits(signal, tags.transfer) / 203
        shown = np.where(light < knee, light, bent) ** (1 / 2.4)
    else:
        # The same curve both ways, so that only the gamut changes: sRGB's, or else BT.1886's.
        srgb = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
        to_light = srgb if tags.transfer == _SRGB else signal**2.4
        shown = np.interp(light, to_light, signal)
    return to_light.astype(np.float32), np.round(255 * shown).astype(np.uint8)


def _nits(signal: NDArray[np.float64], transfer: int) -> NDArray[np.float64]:
    """The curves of ITU-R BT.2100."""
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        return 1e4 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** 6.27739
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return 1e3 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
