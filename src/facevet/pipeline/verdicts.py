"""The verdict rules: one pure function from findings to a result. It knows no task by name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from facevet.core.tasks import TASKS, Task
from facevet.faces.detection import BYSTANDER_SHARE
from facevet.faces.reasons import wording
from facevet.pipeline.detectors import Detector, Measurement, ModelDetector
from facevet.pipeline.judging import LEAST_FRAMES, Finding
from facevet.pipeline.phrases import stretches
from facevet.pipeline.results import FaceResult, MediaFacts, Result, TaskResult

Findings = dict[Detector, Finding]

_SURELY_A_FACE = 0.88
_BACKGROUND_SHARE = 0.55
"""Of the width of the largest face beside it."""


@dataclass(frozen=True)
class Plan:
    """What a check runs, and how its results are read."""

    models: Mapping[Task, ModelDetector]
    others: tuple[Detector, ...]
    required: tuple[Task, ...]
    """The tasks that must clear a face for it to pass."""
    at_the_camera: bool

    @property
    def detectors(self) -> tuple[Detector, ...]:
        return (*self.models.values(), *self.others)


class Track(NamedTuple):
    part: int
    seen: Sequence[Measurement]
    sampled: int
    findings: Findings


class _Word(NamedTuple):
    """A finding, with who made it and on which face."""

    detector: Detector
    finding: Finding
    face: int | None = None


def decide(
    plan: Plan,
    name: str | None,
    tracks: Sequence[Track],
    file_findings: Findings,
    media: MediaFacts | None,
) -> Result:
    tracks = sorted(tracks, key=lambda t: -median(seen.face.box.width for seen in t.seen))
    widest: dict[tuple[int, int], int] = {}
    for track in tracks:
        for seen in () if _is_glimpse(track) else track.seen:
            frame = track.part, seen.index
            widest[frame] = max(widest.get(frame, 0), seen.face.box.width)

    faces, counted, excused = [], [], []
    for place, track in enumerate(tracks):
        shares = [s.face.box.width / widest.get((track.part, s.index), 1) for s in track.seen]
        findings = _spare_pictures(track.findings, _is_under(shares, _BACKGROUND_SHARE))
        words = [_Word(detector, finding, place) for detector, finding in findings.items()]
        counting = [word for word in words if _counts(word, track, shares)]
        counted += counting
        excused += [word for word in words if word not in counting]
        faces.append(_face_result(plan, track, words, bool(counting)))

    # Nothing passes without a judged face, whatever the file says of itself.
    for model in plan.models.values():
        if not any(word.detector is model for word in counted):
            reasons = (w for w in excused if w.detector is model and w.finding.reason)
            counted.append(next(reasons, _Word(model, Finding("undetermined", reason="no_face"))))
    words = [*(_Word(*found) for found in file_findings.items()), *counted]
    results, deciding = _by_task(plan, words), _deciding(plan, words)
    return Result(
        path=name,
        status="ok",
        error=None,
        verdict=deciding.finding.verdict,
        summary=_summary(deciding, results, _naming(deciding.face, faces, media)),
        deciding_task=deciding.detector.task,
        deciding_face=deciding.face,
        not_checked=_once(kind for result in results.values() for kind in result.not_checked),
        notes=tuple(note for finding in file_findings.values() for note in finding.notes),
        faces=tuple(faces),
        media=media,
        **results,
    )


def error_result(plan: Plan, name: str | None, cause: str) -> Result:
    unread: Findings = dict.fromkeys(
        plan.models.values(), Finding("undetermined", reason="unreadable")
    )
    message = f"{name}: {cause}" if name else cause
    return replace(decide(plan, name, (), unread, None), status="error", error=message)


def _is_brief(track: Track) -> bool:
    return len(track.seen) < LEAST_FRAMES <= track.sampled


def _is_glimpse(track: Track) -> bool:
    """Something doubtful in a frame or two: in a long video the detector is bound to slip."""
    return _is_brief(track) and max(seen.face.confidence for seen in track.seen) < _SURELY_A_FACE


def _is_under(shares: Sequence[float], limit: float) -> bool:
    """Whether a face is small beside another. The only face on screen never is, but the detector
    may miss the larger one in a frame or two."""
    leading = sum(share >= limit for share in shares)
    return leading < min(LEAST_FRAMES, len(shares) / 2)


def _spare_pictures(findings: Findings, in_background: bool) -> Findings:
    """A poster on the wall attacks nobody. It can't be told from a phone that someone holds up,
    so it does not pass either."""
    attacks = [detector for detector, finding in findings.items() if finding.verdict == "attack"]
    if not (in_background and any(TASKS[detector.task].finds_pictures for detector in attacks)):
        return findings
    spared = {
        d: replace(findings[d], verdict="undetermined", reason="picture_in_view", flagged=())
        for d in attacks
    }
    return findings | spared


def _counts(word: _Word, track: Track, shares: Sequence[float]) -> bool:
    """No poor quality but smallness excuses a face, or dimming an attack would pass its file."""
    finding, is_bystander = word.finding, _is_under(shares, BYSTANDER_SHARE)
    if finding.verdict == "attack":
        return True
    if _is_glimpse(track) or (_is_brief(track) and finding.reason == "too_few_frames"):
        return False
    if finding.score is not None or not is_bystander:
        return True
    # A bystander who stands still shows no frozen video.
    return not _is_brief(track) and finding.reason not in ("face_too_small", "frozen")


def _gravest(words: Iterable[_Word]) -> _Word:
    def gravity(word: _Word) -> tuple[int, bool, float]:
        verdict, score = word.finding.verdict, word.finding.score
        on_the_file = word.face is None and verdict != "bona_fide"
        return word.finding.severity, on_the_file, -1 if score is None else score

    return max(words, key=gravity)


def _deciding(plan: Plan, words: Sequence[_Word]) -> _Word:
    """Scores of different tasks don't compare, so the first task wins a tie."""
    each = (_gravest(w for w in words if w.detector.task == task) for task in plan.models)
    heard = [w for w in each if w.detector.task in plan.required or w.finding.verdict == "attack"]
    return max(heard, key=lambda word: word.finding.severity)


def _by_task(plan: Plan, words: Sequence[_Word]) -> dict[str, TaskResult]:
    gravest = {t: _gravest(w for w in words if w.detector.task == t) for t in plan.models}
    settled = [task for task, word in gravest.items() if word.finding.verdict != "undetermined"]
    covered = {kind for d in plan.detectors if d.task in settled for kind in d.covers}
    unsettled = [kind for t, facts in TASKS.items() if t not in settled for kind in facts.looks_for]
    results: dict[str, TaskResult] = {}
    for task, (detector, finding, _) in gravest.items():
        model, advice = plan.models[task], finding.reason and wording(finding.reason)
        flagged = (s for w in words if w.detector.task == task for s in w.finding.flagged)
        results[task] = TaskResult(
            verdict=finding.verdict,
            score=finding.score,
            reason=finding.reason,
            hint=(advice.at_the_camera if plan.at_the_camera else advice.for_a_file)
            if advice
            else None,
            covers=_once(kind for d in plan.detectors if d.task == task for kind in d.covers),
            not_checked=tuple(k for k in (*unsettled, *TASKS[task].beyond) if k not in covered),
            accept_below=model.card.accept_below,
            reject_from=finding.reject_from or model.card.reject_from,
            model=model.model.sha256,
            detector=detector.name,
            flagged=tuple(sorted(flagged)),
        )
    return results


def _face_result(plan: Plan, track: Track, words: Sequence[_Word], counts: bool) -> FaceResult:
    results, deciding, seen = _by_task(plan, words), _deciding(plan, words), track.seen
    for task, model in plan.models.items():
        scores = tuple(one.values.get(model.name) for one in seen)
        results[task] = replace(results[task], scores=scores)
    return FaceResult(
        verdict=deciding.finding.verdict,
        summary=_summary(deciding, results, "this face"),
        box=seen[0].face.box,
        part=track.part,
        counts=counts,
        quality=seen[0].quality,
        frames=tuple(one.index for one in seen),
        times=tuple(one.time for one in seen),
        boxes=tuple(one.face.box for one in seen),
        landmarks=tuple(one.face.landmarks for one in seen),
        qualities=tuple(one.quality for one in seen),
        **results,
    )


def _naming(place: int | None, faces: Sequence[FaceResult], media: MediaFacts | None) -> str:
    if place is None:
        return "the file"
    where = f" in part {faces[place].part + 1} of the file" if media and media.parts > 1 else ""
    return ("the face" if len(faces) == 1 else f"face {place + 1}") + where


def _summary(deciding: _Word, results: Mapping[str, TaskResult], subject: str) -> str:
    facts, finding = TASKS[deciding.detector.task], deciding.finding
    if finding.verdict == "bona_fide":
        passed = ", ".join(f.passed for task, f in TASKS.items() if results.get(task))
        doubts = (f.not_ruled_out for task, f in TASKS.items() if not results.get(task))
        return "; ".join([passed, *doubts]).capitalize() + "."
    when = f" at {stretches(finding.flagged, most=5)}" if finding.flagged else ""
    if finding.verdict == "attack" and not finding.reason:
        return f"The {facts.title} check finds that {subject} {facts.found}{when}."
    outcome = "rejects" if finding.verdict == "attack" else "can't clear"
    why = wording(finding.reason or "uncertain").words
    by_the_file = deciding.face is None and not isinstance(deciding.detector, ModelDetector)
    title = deciding.detector.name.replace("_", " ") if by_the_file else facts.title
    return f"The {title} check {outcome} {subject}: {why}{when}."


def _once(kinds: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(kinds))
