"""What a check returns. Python, JSON and HTTP have the same fields."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal, get_args

from facevet.core.types import Box, Point, Task, Verdict
from facevet.faces.quality import Quality
from facevet.faces.reasons import Reason
from facevet.pipeline.pooling import Stretch


@dataclass(frozen=True)
class TaskResult:
    """One model's word on a file, or on one of its faces."""

    verdict: Verdict
    score: float | None
    reason: Reason | None
    hint: str | None
    covers: tuple[str, ...]
    not_checked: tuple[str, ...]
    accept_below: float
    reject_from: float
    model: str
    """The SHA-256 of its file."""
    flagged: tuple[Stretch, ...] = ()
    scores: tuple[float | None, ...] = ()
    """A face's, one for each of its `times`; None for a frame that was not judged."""


class _ByTask:
    @property
    def tasks(self) -> dict[Task, TaskResult]:
        """The results of the tasks that were run."""
        return {task: result for task in get_args(Task) if (result := getattr(self, task))}


@dataclass(frozen=True)
class FaceResult(_ByTask):
    """A face in a photo, or a person's track through a video."""

    box: Box
    """In the first frame that shows it."""
    counts: bool
    """False for a bystander who is too small, or seen too briefly, for any model to judge."""
    quality: Quality
    frames: tuple[int, ...]
    times: tuple[float, ...]
    boxes: tuple[Box, ...]
    landmarks: tuple[tuple[Point, ...], ...]
    qualities: tuple[Quality, ...]
    liveness: TaskResult | None = None
    deepfake: TaskResult | None = None


@dataclass(frozen=True)
class MediaFacts:
    kind: Literal["image", "video"]
    width: int
    height: int
    duration: float
    """Seconds from the first frame to the last."""
    frames: int
    sampled: int


@dataclass(frozen=True)
class Result(_ByTask):
    path: str | None
    status: Literal["ok", "error"]
    error: str | None
    verdict: Verdict
    liveness: TaskResult | None = None
    deepfake: TaskResult | None = None
    faces: tuple[FaceResult, ...] = ()
    media: MediaFacts | None = None

    def to_dict(self) -> dict[str, Any]:
        """The line that `check --json` prints. A task that was not run is left out."""
        return _plain(self)


def _plain(value: Any) -> Any:
    if isinstance(value, Quality):
        return value._asdict()
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if is_dataclass(value):
        named = ((field.name, getattr(value, field.name)) for field in fields(value))
        return {name: _plain(item) for name, item in named if item or name not in get_args(Task)}
    return value
