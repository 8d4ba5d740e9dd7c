"""The card: everything about a model that is not its graph. It is JSON in the file's metadata."""

import json
from dataclasses import field, replace
from typing import Literal, Self

from facevet.core.errors import ModelError
from facevet.core.strict_data import JsonValue, StrictData, ruled
from facevet.core.tasks import Task
from facevet.faces.limits import QualityLimits
from facevet.media.sampling import Sampling

Crop = Literal["box", "square", "aligned", "patch", "frame"]
Resize = Literal["bilinear", "bicubic", "lanczos", "area", "opencv_bilinear", "nearest"]


class FeatureSpec(StrictData):
    """A function of `facevet.features`. Its version rises whenever its values change."""

    name: str
    version: int = 1
    parameters: dict[str, JsonValue] = field(default_factory=dict)


class InputSpec(StrictData):
    """One named input.

    Crops: `box` is the face box grown `scale` times; `square` has `scale` times the box's mean
    side; `aligned` levels the eyes; `patch` is the face's middle at the camera's own resolution;
    `frame` is the whole picture. Without a feature the input is uint8, size x size x 3 (RGB) or
    size x size (grey).
    """

    crop: Crop
    scale: float = ruled(default=1.0, gt=0, le=10)
    size: int = ruled(ge=8, le=1024)
    colour: Literal["rgb", "grey"]
    resize: Resize
    feature: FeatureSpec | None = None

    @property
    def crop_shape(self) -> tuple[int, ...]:
        return (self.size, self.size, 3) if self.colour == "rgb" else (self.size, self.size)


CARD_KEY = "facevet.card"
FORMAT_VERSION = 1


class Pooling(StrictData):
    """How one person's frame scores become one score."""

    rule: Literal["mean", "worst_window"] = "mean"
    window_seconds: float = ruled(default=2.0, gt=0, le=3600)


class DataSource(StrictData):
    name: str
    terms: str = "not stated"
    bona_fide: int | None = None
    attack: int | None = None


class Figures(StrictData):
    """Rates as fractions, under the keys of `metrics.json`, with how they were measured."""

    data: str
    method: str
    values: dict[str, float]


class AttentionLayout(StrictData):
    """How the tokens of the `attention` output map onto an input: the class token and any
    registers lead, then come grid x grid patches, row by row."""

    input: str
    grid: int = ruled(ge=1)
    leading_tokens: int = ruled(default=1, ge=1)


class ModelCard(StrictData):
    format_version: Literal[1] = 1
    name: str
    method: str
    task: Task
    covers: tuple[str, ...]
    inputs: dict[str, InputSpec] = ruled(min_length=1)
    accept_below: float = ruled(ge=0, le=1)
    reject_from: float = ruled(ge=0, le=1)
    overrule_from: float = ruled(default=0, ge=0, le=1, exclude_if=lambda score: not score)
    """Raises `reject_from` where another task decides a pass, as in the default check."""
    share_in_cascade: float = ruled(default=0, ge=0, lt=1, exclude_if=lambda share: not share)
    """As a first stage, its weight in the score of a face that it passes on."""
    sampling: Sampling
    pooling: Pooling
    quality: QualityLimits
    attention: AttentionLayout | None = None
    recipe: dict[str, JsonValue] = field(default_factory=dict)
    training_data: tuple[DataSource, ...] = ()
    validation: tuple[Figures, ...] = ()
    limits: tuple[str, ...] = ()
    terms: str = "not stated"
    history: tuple[str, ...] = ()
    facevet_version: str = ""

    def __post_init__(self) -> None:
        if self.accept_below > self.reject_from:
            raise ValueError("accept_below is above reject_from")

    def decides(self, score: float) -> bool:
        return not self.accept_below <= score < self.reject_from

    def with_thresholds(self, accept_below: float, reject_from: float) -> Self:
        return replace(self, accept_below=accept_below, reject_from=reject_from)

    def overruling(self) -> Self:
        return self.with_thresholds(self.accept_below, max(self.reject_from, self.overrule_from))


def parse_card(text: str | bytes, origin: str, is_bundled: bool = False) -> ModelCard:
    try:
        fields = json.loads(text)
        version = fields.get("format_version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise ModelError(f"{origin} has model format {version}. Upgrade facevet to read it.")
        return ModelCard.trusted(fields) if is_bundled else ModelCard.checked(fields)
    except (ValueError, RecursionError) as error:
        from pydantic import ValidationError

        from facevet.core.schema import describe_problems

        cause = describe_problems(error) if isinstance(error, ValidationError) else "not JSON"
        raise ModelError(
            f"{origin} has a damaged card ({cause}). Copy the file again, or train it again."
        ) from error
