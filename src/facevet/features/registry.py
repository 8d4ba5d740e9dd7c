"""Features by the name and version that a model card records.

Each is imported on use, so a model that needs no kernel never loads numba.
"""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import ValidationError

from facevet.core.errors import DataError, ModelError
from facevet.core.plugins import Plugins
from facevet.core.schema import Strict, describe_problems
from facevet.core.types import Pixels
from facevet.features.pictures import Colour, require_shape


class Feature(Strict):
    """What an entry point of the group `facevet.features` names. The fields are the parameters.

    `version` rises whenever the values change.
    """

    version: ClassVar[int] = 1
    colour: ClassVar[Colour] = "any"
    smallest: ClassVar[int] = 1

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
    _configured(name, version, crop_shape, parameters)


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
