"""What a model's input is made of, as its card records it."""

from typing import Literal

from pydantic import Field, JsonValue

from facevet.schema import Strict

Resize = Literal["bilinear", "bicubic", "lanczos", "area", "opencv_bilinear", "nearest"]


class FeatureSpec(Strict):
    """A function of `facevet.features`. Its version rises whenever its values change."""

    name: str
    version: int = 1
    parameters: dict[str, JsonValue] = Field(default_factory=dict)


class InputSpec(Strict):
    """One named input.

    Crops: `box` is the face box grown `scale` times; `square` has `scale` times the box's mean
    side; `aligned` levels the eyes; `patch` is the face's middle at the camera's own resolution;
    `frame` is the whole picture. Without a feature the input is uint8, size x size x 3 (RGB) or
    size x size (grey).
    """

    crop: Literal["box", "square", "aligned", "patch", "frame"]
    scale: float = Field(default=1.0, gt=0, le=10)
    size: int = Field(ge=8, le=1024)
    colour: Literal["rgb", "grey"]
    resize: Resize
    feature: FeatureSpec | None = None

    @property
    def crop_shape(self) -> tuple[int, ...]:
        return (self.size, self.size, 3) if self.colour == "rgb" else (self.size, self.size)
