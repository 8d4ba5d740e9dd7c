"""Features by the name and version that a model card records: their parameters, the crop that each
needs, and the function behind it.

Kernels are imported on use: a model that needs none never pays for loading numba.
"""

from abc import abstractmethod
from collections.abc import Mapping
from importlib.util import find_spec
from itertools import product
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field, ValidationError

from facevet.core.errors import DataError, ModelError, install_advice
from facevet.core.plugins import Plugins
from facevet.core.schema import Strict, describe_problems
from facevet.core.types import Pixels
from facevet.features import gabor, representations
from facevet.features.pictures import Colour, require_shape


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
    """What an entry point of the group `facevet.features` names. The fields are the parameters.

    `version` rises whenever the values change. `needs` names the packages that `compute` imports.
    """

    version: ClassVar[int] = 1
    colour: ClassVar[Colour] = "any"
    smallest: ClassVar[int] = 1
    needs: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def compute(self, crop: Pixels) -> np.ndarray: ...

    @abstractmethod
    def names(self, shape: tuple[int, ...]) -> list[str]: ...


FEATURES: Plugins[type[Feature]] = Plugins(
    "facevet.features",
    "feature",
    accepts=lambda found: isinstance(found, type) and issubclass(found, Feature),
    error=ModelError,
)


class Lbp(Feature):
    needs = ("numba",)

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
    needs = ("numba", "pywt")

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
    needs = ("numba",)

    variant: Literal["pairs", "triples"] = "pairs"
    min_max: bool = True

    def compute(self, crop: Pixels) -> np.ndarray:
        from facevet.features.cooccurrence import residual_cooccurrence

        return residual_cooccurrence(crop, variant=self.variant, min_max=self.min_max)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        from facevet.features.cooccurrence import cooccurrence_names

        return cooccurrence_names(self.variant)


def _position_names(prefix: str, shape: tuple[int, ...]) -> list[str]:
    channels = ("_r", "_g", "_b") if len(shape) == 3 else ("",)
    cells = product(range(shape[0]), range(shape[1]), channels)
    return [f"{prefix}_{row}_{column}{channel}" for row, column, channel in cells]


def compute_feature(
    name: str, version: int, crop: Pixels, parameters: Mapping[str, Any]
) -> np.ndarray:
    return _configured(name, version, crop.shape, parameters).compute(crop)


def feature_names(
    name: str, crop_shape: tuple[int, ...], parameters: Mapping[str, Any]
) -> list[str]:
    """A stable name for each value, or for each channel of a stack of maps."""
    return _configured(name, None, crop_shape, parameters).names(crop_shape)


def check_feature(
    name: str, version: int, crop_shape: tuple[int, ...], parameters: Mapping[str, Any]
) -> None:
    """Raise what `compute_feature` would, before any picture is read."""
    for package in _configured(name, version, crop_shape, parameters).needs:
        if find_spec(package) is None:
            advice = install_advice(ModuleNotFoundError(name=package)) or "Install it."
            raise ModelError(f"Feature {name!r} uses {package}, which is missing. {advice}")


def _configured(
    name: str, version: int | None, crop_shape: tuple[int, ...], parameters: Mapping[str, Any]
) -> Feature:
    kind = FEATURES.load(name)
    if version not in (None, kind.version):
        raise ModelError(
            f"Feature {name!r} is wanted in version {version}, but the installed one is version "
            f"{kind.version}. Install the release that made the model, or train it again."
        )
    try:
        require_shape(crop_shape, kind.colour, kind.smallest)
        return kind.model_validate(parameters)
    except DataError as error:
        raise ModelError(
            f"The input's `colour` or `size` does not suit feature {name!r}. {error}"
        ) from error
    except ValidationError as error:
        known = ", ".join(kind.model_fields) or "no parameters"
        raise ModelError(f"Feature {name!r} takes {known}. {describe_problems(error)}") from error
