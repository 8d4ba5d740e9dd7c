"""The words that every layer shares."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Label = Literal["bona_fide", "attack"]
Verdict = Literal["bona_fide", "attack", "undetermined"]
Split = Literal["train", "validation", "test"]
Point = tuple[float, float]

Pixels: TypeAlias = "NDArray[np.uint8]"
"""An upright picture: height x width x 3, RGB."""


class Box(NamedTuple):
    """A rectangle in the upright picture's pixels."""

    x: int
    y: int
    width: int
    height: int

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> int:
        return self.width * self.height


@dataclass(frozen=True)
class Face:
    """A face in one frame.

    `landmarks` are five points, left and right as the picture shows them: left eye, right eye,
    nose, left and right mouth corner. An annotation that gives only a box has none.
    """

    box: Box
    landmarks: tuple[Point, ...] = ()
    confidence: float = 1.0


@dataclass(frozen=True)
class Note:
    """Something that was found out about a file: a stable code, and a sentence."""

    code: str
    text: str


@dataclass(frozen=True, slots=True)
class Sample:
    """One labelled photo or video.

    `source` names the data set and `name` is the path within it; together they identify the
    sample. `subjects` and `recording` are unique across sources and empty where unknown. A fake
    has the recording of the video that it was made from. `layout` names the research data set
    that the sample belongs to, and `row` is its row in a manifest.
    """

    path: Path
    label: Label
    name: str = ""
    source: str = ""
    attack_type: str = ""
    subjects: tuple[str, ...] = ()
    recording: str = ""
    split: Split | None = None
    face: Face | None = None
    layout: str = ""
    row: int | None = field(default=None, compare=False)
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
