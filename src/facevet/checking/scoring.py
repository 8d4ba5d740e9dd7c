"""Scoring every chosen face in a clip's sampled frames. No picture outlives its frame."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from facevet.checking.observing import crop_from, follow_faces, quality_in
from facevet.checking.results import MediaFacts
from facevet.checking.threads import ordered_map
from facevet.faces.quality import Quality
from facevet.faces.tracking import Choice
from facevet.inputs.preparing import featurise
from facevet.media.clips import Clip, Frame
from facevet.model.runtime import Model
from facevet.types import Face, Task

Progress = Callable[[int, int], None]
"""Told how many frames are done, and of how many. What it raises ends the check."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One face in one frame."""

    index: int
    time: float
    face: Face
    quality: Quality
    scores: Mapping[Task, float | None]
    """By each task that samples this frame; None where the face fails the model's limits."""


@dataclass(frozen=True)
class ScoredClip:
    media: MediaFacts
    sampled: Mapping[Task, int]
    tracks: list[list[Sighting]]


def score_clip(
    clip: Clip,
    models: Mapping[Task, Model],
    choice: Choice,
    threads: int,
    progress: Progress | None,
) -> ScoredClip:
    wanted = {
        task: set(model.card.sampling.select(clip.times, clip.end))
        for task, model in models.items()
    }
    indices = sorted(set().union(*wanted.values()))
    sizes: dict[int, tuple[int, int]] = {}

    def faces() -> Iterator[tuple[int, Frame, Face]]:
        for frame, followed in follow_faces(clip, indices, choice):
            sizes[frame.index] = frame.width, frame.height
            yield from ((track, frame, face) for track, face in followed.items())
            if progress:
                progress(len(sizes), len(indices))

    def sight(found: tuple[int, Frame, Face]) -> tuple[int, Sighting]:
        track, frame, face = found
        quality = quality_in(frame, face)
        scores = {
            task: None if model.card.quality.failure(quality) else _score(model, frame, face)
            for task, model in models.items()
            if frame.index in wanted[task]
        }
        return track, Sighting(frame.index, frame.time, face, quality, scores)

    tracks = defaultdict(list)
    # A photo's faces share one file, which only one thread may read.
    for track, sighting in ordered_map(sight, faces(), threads if clip.is_video else 1):
        tracks[track].append(sighting)
    media = MediaFacts(
        "video" if clip.is_video else "image",
        *next(iter(sizes.values())),
        duration=round(clip.times[-1], 3),
        frames=len(clip.times),
        sampled=len(sizes),
    )
    sampled = {task: len(chosen) for task, chosen in wanted.items()}
    return ScoredClip(media, sampled, list(tracks.values()))


def _score(model: Model, frame: Frame, face: Face) -> float:
    specs = model.card.inputs.items()
    return model.score(
        {name: featurise(crop_from(frame, face, spec), spec) for name, spec in specs}
    )
