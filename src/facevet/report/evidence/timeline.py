"""The geometry of a person's score over time. Places are percentages from the top left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil, floor

import numpy as np

from facevet.pipeline.phrases import moment
from facevet.pipeline.pooling import Stretch
from facevet.pipeline.results import FaceResult, TaskResult

_COLUMNS = 800
_MOST_DOTS = 130
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_MOST_TICKS = 6
_HARD_TO_SEE = 0.03
_CLOSE_UP_MARGIN = 8.0


@dataclass(frozen=True)
class Timeline:
    line: str
    """SVG path data, as are `dots` and `unjudged`."""
    dots: str
    unjudged: str
    flagged: list[tuple[float, float]]
    """Left edge and width."""
    ticks: list[tuple[float, str]]


def timelines(
    face: FaceResult, result: TaskResult, duration: float, suspect: float
) -> list[Timeline]:
    """The whole clip, and a close-up if the stretch around `suspect` is a sliver of it."""
    spans = [(0.0, max(duration, face.times[-1], 0.1))]
    for start, end in result.flagged:
        margin = max(end - start, _CLOSE_UP_MARGIN)
        if start <= suspect <= end and margin < _HARD_TO_SEE * duration:
            spans.append((max(start - margin, 0), min(end + margin, duration)))
    return [_timeline(face.times, result, span) for span in spans]


def _timeline(times: Sequence[float], result: TaskResult, span: Stretch) -> Timeline:
    first, last = span

    def place(time: float) -> float:
        return round(100 * (min(max(time, first), last) - first) / (last - first), 3)

    seen = [(place(t), s) for t, s in zip(times, result.scores, strict=True) if first <= t <= last]
    points = _extremes((x, 100 * (1 - score)) for x, score in seen if score is not None)
    # The line is broken where the face was away or unjudged: nothing is known of that time.
    widest_step = max(2.5 * _usual_step([x for x, _ in seen]), 200 / _COLUMNS)
    line, previous = [], -np.inf
    for x, y in points:
        line.append(f"L{x} {y:.1f}" if x - previous <= widest_step else f"M{x} {y:.1f}h0")
        previous = x
    unjudged = _extremes((x, 0) for x, score in seen if score is None)
    return Timeline(
        line="".join(line),
        dots="".join(f"M{x} {y:.1f}h0" for x, y in points) if len(points) <= _MOST_DOTS else "",
        unjudged="".join(f"M{x} 100v-7" for x, _ in unjudged),
        flagged=[
            (place(start), round(place(end) - place(start), 3))
            for start, end in result.flagged
            if end >= first and start <= last
        ],
        ticks=[(place(time), label) for time, label in _ticks(first, last)],
    )


def _usual_step(places: Sequence[float]) -> float:
    return float(np.median(np.diff(places))) if len(places) > 1 else 0.0


def _extremes(points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    """The highest and lowest point of each column, so that no peak of a long clip is lost."""
    kept = []
    for _, column in groupby(points, key=lambda point: int(point[0] * _COLUMNS / 100)):
        by_height = sorted(column, key=lambda point: point[1])
        kept += sorted({by_height[0], by_height[-1]})
    return kept


def _ticks(first: float, last: float) -> list[tuple[float, str]]:
    step = next((s for s in _TICK_SECONDS if last - first < s * _MOST_TICKS), last - first)
    times = (step * count for count in range(ceil(first / step), floor(last / step) + 1))
    return [(time, moment(time, decimals=int(step < 1))) for time in times]
