"""Each feature's parameters, the crop that it needs, and the function behind it.

Kernels are imported on use: a model that needs none never pays for loading numba.
"""

from abc import abstractmethod
from itertools import product
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field

from facevet.core.schema import Strict
from facevet.core.types import Pixels
from facevet.features import gabor, representations
from facevet.features.pictures import Colour


def _distinct(wavelengths: tuple[float, ...]) -> tuple[float, ...]:
    if len(set(gabor.gabor_names(wavelengths))) < len(wavelengths):
        raise ValueError("a wavelength is listed twice")
    return wavelengths


Wavelengths = Annotated[
    tuple[Annotated[float, Field(ge=0.1, le=100)], ...],
    Field(min_length=1, max_length=32),
    AfterValidator(_distinct),
]


class Feature(Strict):
    """The fields are the parameters. `version` rises whenever the values change."""

    version: ClassVar[int] = 1
    colour: ClassVar[Colour] = "any"
    smallest: ClassVar[int] = 1

    @abstractmethod
    def compute(self, crop: Pixels) -> np.ndarray: ...

    @abstractmethod
    def names(self, shape: tuple[int, ...]) -> list[str]: ...


class Lbp(Feature):
    def compute(self, crop: Pixels) -> np.ndarray:
        from facevet.features.lbp import lbp_histograms

        return lbp_histograms(crop)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        from facevet.features.lbp import NAMES

        return list(NAMES)


class FlatPixels(Feature):
    def compute(self, crop: Pixels) -> np.ndarray:
        return representations.flat_pixels(crop)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return _position_names("pixel", shape)


class Dct(Feature):
    log: bool = False

    def compute(self, crop: Pixels) -> np.ndarray:
        return representations.dct_coefficients(crop, log=self.log)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return _position_names("log_dct" if self.log else "dct", shape)


class Texture(Feature):
    colour = "rgb"
    smallest = 32

    layout: Literal["whole", "blocks"] = "whole"
    lbp: bool = False
    colour_histograms: bool = False
    wavelengths: Wavelengths = gabor.WAVELENGTHS

    def compute(self, crop: Pixels) -> np.ndarray:
        from facevet.features.texture import texture_statistics

        return texture_statistics(crop, **dict(self))

    def names(self, shape: tuple[int, ...]) -> list[str]:
        from facevet.features.texture import texture_names

        return texture_names(**dict(self))


class GaborMaps(Feature):
    colour = "rgb"

    wavelengths: Wavelengths = gabor.WAVELENGTHS

    def compute(self, crop: Pixels) -> np.ndarray:
        return gabor.gabor_channels(crop, self.wavelengths)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return [*gabor.gabor_names(self.wavelengths), "r", "g", "b"]


class Cooccurrence(Feature):
    colour = "rgb"
    smallest = 5

    variant: Literal["pairs", "triples"] = "pairs"
    min_max: bool = True

    def compute(self, crop: Pixels) -> np.ndarray:
        from facevet.features.cooccurrence import residual_cooccurrence

        return residual_cooccurrence(crop, variant=self.variant, min_max=self.min_max)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        from facevet.features.cooccurrence import cooccurrence_names

        return cooccurrence_names(self.variant)


FEATURES: dict[str, type[Feature]] = {
    "lbp": Lbp,
    "pixels": FlatPixels,
    "dct": Dct,
    "texture": Texture,
    "gabor_maps": GaborMaps,
    "cooccurrence": Cooccurrence,
}


def _position_names(prefix: str, shape: tuple[int, ...]) -> list[str]:
    channels = ("_r", "_g", "_b") if len(shape) == 3 else ("",)
    cells = product(range(shape[0]), range(shape[1]), channels)
    return [f"{prefix}_{row}_{column}{channel}" for row, column, channel in cells]
