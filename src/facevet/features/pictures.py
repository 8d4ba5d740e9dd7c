"""What the features accept as a picture, and its grey levels."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.core.types import Pixels

Colour = Literal["grey", "rgb", "any"]

_CHANNELS: dict[Colour, list[tuple[int, ...]]] = {"grey": [()], "rgb": [(3,)], "any": [(), (3,)]}
_WORDS = {
    "grey": "a grey picture (height x width)",
    "rgb": "an RGB picture (height x width x 3)",
    "any": "a grey (height x width) or RGB (height x width x 3) picture",
}


def require_shape(shape: tuple[int, ...], colour: Colour, smallest: int = 1) -> None:
    if len(shape) < 2 or tuple(shape[2:]) not in _CHANNELS[colour]:
        raise DataError(f"Expected {_WORDS[colour]}, not an array of shape {shape}.")
    if min(shape[:2]) < smallest:
        raise DataError(
            f"Expected at least {smallest} pixels a side, not {shape[1]} x {shape[0]}. "
            "Use a larger size."
        )


def require_picture(image: np.ndarray, colour: Colour, smallest: int = 1) -> None:
    """Refuse all but 8-bit pictures: the range of any other type would be a guess."""
    if image.dtype != np.uint8:
        raise DataError(f"Expected uint8 pixels, not {image.dtype}. Convert them to 0 to 255.")
    require_shape(image.shape, colour, smallest)


def to_grey(image: Pixels) -> NDArray[np.float64]:
    """0.299 R + 0.587 G + 0.114 B, not rounded. A grey picture keeps its values."""
    require_picture(image, "any")
    if image.ndim == 2:
        return image.astype(np.float64)
    # Whole weights are exact, so that (100, 100, 100) is 100 and not just below it.
    return image @ np.array([299.0, 587.0, 114.0]) / 1000
