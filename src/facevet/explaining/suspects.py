"""The frames of a track that are worth a look."""

from bisect import bisect_right

from facevet.core.types import Face
from facevet.pipeline.results import FaceResult, TaskResult

_LEAST_SECONDS_APART = 0.4


def suspect_rows(face: FaceResult, result: TaskResult, most: int) -> list[int]:
    """Rows of the track's judged frames, the most suspect first.

    Each flagged stretch's worst frame leads, then its others: a lone spike elsewhere may score
    higher, but it is not what made the verdict.
    """
    starts = [start for start, _ in result.flagged]

    def stretch_of(row: int) -> int | None:
        stretch = bisect_right(starts, face.times[row]) - 1
        return stretch if stretch >= 0 and face.times[row] <= result.flagged[stretch][1] else None

    scores = {row: score for row, score in enumerate(result.scores) if score is not None}
    ranked = sorted(scores, key=lambda row: (stretch_of(row) is None, -scores[row]))
    leaders: dict[int | None, int] = {}
    for row in ranked:
        leaders.setdefault(stretch_of(row), row)
    leaders.pop(None, None)
    chosen: list[int] = []
    for row in (*leaders.values(), *ranked):
        if len(chosen) == most:
            break
        if all(abs(face.times[row] - face.times[o]) >= _LEAST_SECONDS_APART for o in chosen):
            chosen.append(row)
    return chosen


def face_at(face: FaceResult, row: int) -> Face:
    return Face(face.boxes[row], face.landmarks[row])
