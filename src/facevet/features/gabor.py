"""A bank of Gabor filters (Daugman 1985), reduced to the strongest response per wavelength."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import Annotated

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from facevet.core.errors import DataError
from facevet.core.types import Pixels
from facevet.features.pictures import require_picture, to_grey
from facevet.features.registry import Feature

WAVELENGTHS = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0)
ORIENTATIONS = tuple(step * np.pi / 16 for step in range(16))

_REACH = 15
# Larger pictures are filtered in tiles, which keeps the bank's spectra at 33 MB.
_TILE = 240 - 2 * _REACH


def gabor_names(wavelengths: Sequence[float]) -> list[str]:
    return [f"gabor_{wavelength:g}" for wavelength in wavelengths]


def _distinct(wavelengths: tuple[float, ...]) -> tuple[float, ...]:
    if len(set(gabor_names(wavelengths))) < len(wavelengths):
        raise ValueError("a wavelength is listed twice")
    return wavelengths


Wavelengths = Annotated[
    tuple[Annotated[float, Field(ge=0.1, le=100)], ...],
    Field(min_length=1, max_length=32),
    AfterValidator(_distinct),
]


class GaborMaps(Feature):
    colour = "rgb"

    wavelengths: Wavelengths = WAVELENGTHS

    def compute(self, crop: Pixels) -> np.ndarray:
        return gabor_channels(crop, self.wavelengths)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return [*gabor_names(self.wavelengths), "r", "g", "b"]


def gabor_kernel(wavelength: float, orientation: float) -> NDArray[np.float64]:
    """The real 31 x 31 kernel of sigma 4 and aspect ratio 0.5, with zero mean and unit L1 norm."""
    side = 2 * _REACH + 1
    kernel = cv2.getGaborKernel((side, side), 4, orientation, wavelength, 0.5, psi=0)
    kernel -= kernel.mean()
    return kernel / np.abs(kernel).sum()


def gabor_maps(image: Pixels, wavelengths: Sequence[float] = WAVELENGTHS) -> NDArray[np.float32]:
    """Wavelengths x height x width: each pixel's highest response over the 16 orientations.

    The picture is made grey and mirrored about its edge pixels. Responses are in grey levels, and
    0 in a flat picture. Wavelengths under 2 pixels alias to longer ones.
    """
    if len(wavelengths) == 0 or not all(wavelength > 0 for wavelength in wavelengths):
        raise DataError(f"Give one or more wavelengths above 0, not {list(wavelengths)}.")
    grey = to_grey(image)
    height, width = grey.shape
    # The kernels ignore a constant, and without it float32 has more digits for the rest.
    padded = np.pad((grey - grey[0, 0]).astype(np.float32), _REACH, mode="reflect")
    shape = tuple(cv2.getOptimalDFTSize(min(side, _TILE) + 2 * _REACH) for side in grey.shape)
    bank = _bank_spectra(tuple(wavelengths), shape)
    maps = np.empty((len(wavelengths), height, width), np.float32)
    for y, x in product(range(0, height, _TILE), range(0, width, _TILE)):
        tile = padded[y : y + _TILE + 2 * _REACH, x : x + _TILE + 2 * _REACH]
        _filter_tile(tile, bank, maps[:, y : y + _TILE, x : x + _TILE])
    return maps


def gabor_channels(
    image: Pixels, wavelengths: Sequence[float] = WAVELENGTHS
) -> NDArray[np.float32]:
    """A network's input, channels first: the Gabor maps, then R, G and B from 0 to 255."""
    require_picture(image, "rgb")
    return np.concatenate([gabor_maps(image, wavelengths), np.moveaxis(image, 2, 0)])


def _filter_tile(tile: np.ndarray, bank: np.ndarray, maps: np.ndarray) -> None:
    work = np.zeros(bank.shape[2:], np.complex64)
    work[: tile.shape[0], : tile.shape[1]] = tile
    parts = work.view(np.float32).reshape(*work.shape, 2)
    spectrum = cv2.dft(parts).view(np.complex64)[..., 0]
    height, width = maps.shape[1:]
    for out, pairs in zip(maps, bank, strict=True):
        highest = np.full_like(parts[:height], -np.inf)
        for pair in pairs:
            np.multiply(spectrum, pair, out=work)
            cv2.dft(parts, parts, cv2.DFT_INVERSE)
            np.maximum(highest, parts[:height], out=highest)
        np.maximum(highest[:, :width, 0], highest[:, :width, 1], out=out)


@lru_cache(maxsize=2)
def _bank_spectra(wavelengths: tuple[float, ...], shape: tuple[int, int]) -> NDArray[np.complex64]:
    """Two real kernels ride in one complex transform, as its real and imaginary part."""
    bank = np.empty((len(wavelengths), len(ORIENTATIONS) // 2, *shape), np.complex64)
    for pairs, wavelength in zip(bank, wavelengths, strict=True):
        kernels = np.array([gabor_kernel(wavelength, angle) for angle in ORIENTATIONS])
        # Transformed backwards, a kernel correlates, so the answer starts in the top left corner.
        pairs[:] = np.fft.ifft2(kernels[::2] + 1j * kernels[1::2], shape)
    return bank
