"""From scored tracks to the verdicts on a file and its faces."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from facevet.core.types import Task, Verdict
from facevet.faces.detection import BYSTANDER_SHARE
from facevet.faces.reasons import REASONS
from facevet.pipeline.judging import LEAST_FRAMES, Judgement, judge
from facevet.pipeline.model import Model
from facevet.pipeline.results import FaceResult, Result, TaskResult
from facevet.pipeline.scoring import ScoredClip, Sighting

_BEYOND_TASK = {
    "liveness": ("mask", "makeup", "injected_video"),
    "deepfake": ("generated_face", "lip_sync", "sound"),
}
_SEVERITY: tuple[Verdict, ...] = ("bona_fide", "undetermined", "attack")
_SURELY_A_FACE = 0.88


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=_SEVERITY.index, default="undetermined")


def file_result(name: str | None, scored: ScoredClip, models: Mapping[Task, Model]) -> Result:
    tracks = sorted(scored.tracks, key=_width, reverse=True)
    glimpses = [_is_glimpse(track, scored.media.sampled) for track in tracks]
    widest = next(
        (_width(t) for t, glimpse in zip(tracks, glimpses, strict=True) if not glimpse), 0
    )
    faces = []
    counted: dict[Task, list[Judgement]] = {task: [] for task in models}
    for track, glimpse in zip(tracks, glimpses, strict=True):
        is_minor = _width(track) < widest * BYSTANDER_SHARE
        in_passing = glimpse or (is_minor and _is_brief(track, scored.media.sampled))
        results, counts = {}, False
        for task, model in models.items():
            judgement = _judge_track(track, task, model, scored.sampled[task])
            scores = tuple(sighting.scores.get(task) for sighting in track)
            results[task] = _task_result(model, judgement, scores)
            # No other poor quality excuses a face, or dimming an attack would pass its file.
            bystander = in_passing or (is_minor and judgement.reason == "face_too_small")
            if judgement.score is not None or not bystander:
                counted[task].append(judgement)
                counts = True
        faces.append(_face_result(track, counts, results))
    overall = {task: _task_result(models[task], _combined(counted[task])) for task in models}
    return Result(
        name, "ok", None, worst(result.verdict for result in overall.values()),
        overall.get("liveness"), overall.get("deepfake"), tuple(faces), scored.media,
    )  # fmt: skip


def error_result(name: str | None, cause: str, models: Mapping[Task, Model]) -> Result:
    unread = Judgement("undetermined", reason="unreadable")
    tasks = {task: _task_result(model, unread) for task, model in models.items()}
    message = f"{name}: {cause}" if name else cause
    return Result(
        name, "error", message, "undetermined", tasks.get("liveness"), tasks.get("deepfake")
    )


def _width(track: Sequence[Sighting]) -> float:
    return median(sighting.face.box.width for sighting in track)


def _is_brief(track: Sequence[Sighting], sampled: int) -> bool:
    return len(track) < LEAST_FRAMES <= sampled


def _is_glimpse(track: Sequence[Sighting], sampled: int) -> bool:
    """Something doubtful in a frame or two: in a long video the detector is bound to slip."""
    confidence = max(sighting.face.confidence for sighting in track)
    return _is_brief(track, sampled) and confidence < _SURELY_A_FACE


def _judge_track(track: Sequence[Sighting], task: Task, model: Model, sampled: int) -> Judgement:
    seen = [sighting for sighting in track if task in sighting.scores]
    if not seen:
        return Judgement("undetermined", reason="too_few_frames")
    scores = [math.nan if (score := s.scores[task]) is None else score for s in seen]
    return judge(model.card, scores, [s.time for s in seen], [s.quality for s in seen], sampled)


def _combined(judgements: Sequence[Judgement]) -> Judgement:
    verdict = worst(judgement.verdict for judgement in judgements)
    return Judgement(
        verdict,
        max((j.score for j in judgements if j.score is not None), default=None),
        next((j.reason for j in judgements if j.verdict == verdict), "no_face"),
        tuple(sorted(stretch for judgement in judgements for stretch in judgement.flagged)),
    )


def _task_result(
    model: Model, judgement: Judgement, scores: tuple[float | None, ...] = ()
) -> TaskResult:
    card = model.card
    return TaskResult(
        verdict=judgement.verdict,
        score=judgement.score,
        reason=judgement.reason,
        hint=REASONS[judgement.reason].hint if judgement.reason else None,
        covers=card.covers,
        not_checked=tuple(k for k in _BEYOND_TASK[card.task] if k not in card.covers),
        accept_below=card.accept_below,
        reject_from=card.reject_from,
        model=model.sha256,
        flagged=judgement.flagged,
        scores=scores,
    )


def _face_result(
    track: Sequence[Sighting], counts: bool, results: Mapping[Task, TaskResult]
) -> FaceResult:
    return FaceResult(
        box=track[0].face.box,
        counts=counts,
        quality=track[0].quality,
        frames=tuple(sighting.index for sighting in track),
        times=tuple(sighting.time for sighting in track),
        boxes=tuple(sighting.face.box for sighting in track),
        landmarks=tuple(sighting.face.landmarks for sighting in track),
        qualities=tuple(sighting.quality for sighting in track),
        liveness=results.get("liveness"),
        deepfake=results.get("deepfake"),
    )
