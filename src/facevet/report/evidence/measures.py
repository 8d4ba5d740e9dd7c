"""A face's quality measures, beside the limits of each model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facevet.core.types import Task
from facevet.faces.limits import QualityLimits
from facevet.faces.quality import Quality

_HEADINGS = {
    "face_pixels": "Width, pixels",
    "clipped": "Share overexposed",
    "context": "Picture over face",
    "visible": "Share in view",
    "roll_degrees": "Tilt, degrees",
}


@dataclass(frozen=True)
class Limit:
    task: Task
    words: str
    failing: int
    """Frames."""


@dataclass(frozen=True)
class Measure:
    heading: str
    spread: list[float]
    """The lowest value, the median and the highest."""
    limits: list[Limit]


def measures(qualities: Sequence[Quality], limits: Mapping[Task, QualityLimits]) -> list[Measure]:
    return [
        Measure(
            _HEADINGS.get(name, name.capitalize()),
            [float(f"{value:.4g}") for value in np.quantile(values, (0, 0.5, 1))],
            [limit for task in limits for limit in _limits(name, values, task, limits[task])],
        )
        for name, values in zip(Quality._fields, np.array(qualities).T, strict=True)
    ]


def _limits(name: str, values: np.ndarray, task: Task, limits: QualityLimits) -> list[Limit]:
    """A card names each bound after its measure."""
    found = []
    if least := getattr(limits, f"min_{name}", None):
        found.append(Limit(task, f"at least {least:g}", int(np.sum(values < least))))
    if (most := getattr(limits, f"max_{name}", None)) is not None:
        found.append(Limit(task, f"at most {most:g}", int(np.sum(values > most))))
    return found
