"""Scoring every chosen face in a clip's sampled frames. No picture outlives its frame."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from facevet.core.threads import map_threads
from facevet.core.types import Face, Task
from facevet.faces.quality import Quality
from facevet.faces.tracking import Choice
from facevet.media.clips import Clip
from facevet.pipeline import stream
from facevet.pipeline.model import Model
from facevet.pipeline.results import MediaFacts
from facevet.pipeline.stream import FaceStream, shown_frames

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
    wanted = {task: set(model.card.sampling.select(clip)) for task, model in models.items()}
    indices = sorted(set().union(*wanted.values()))
    sizes: dict[int, tuple[int, int]] = {}

    def faces() -> Iterator[stream.Sighting]:
        follower = FaceStream(choice)
        for frame in shown_frames(clip, indices):
            sizes[frame.index] = frame.width, frame.height
            yield from follower.see(frame)
            if progress:
                progress(len(sizes), len(indices))

    def sight(found: stream.Sighting) -> tuple[int, Sighting]:
        track, frame, face, quality = found.track, found.frame, found.face, found.quality
        scores = {
            task: None
            if model.card.quality.failure(quality)
            else model.score(found.inputs(model.card.inputs))
            for task, model in models.items()
            if frame.index in wanted[task]
        }
        return track, Sighting(frame.index, frame.time, face, quality, scores)

    tracks = defaultdict(list)
    # A photo's faces share one file, which only one thread may read.
    for track, sighting in map_threads(sight, faces(), threads if clip.is_video else 1, 1):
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
