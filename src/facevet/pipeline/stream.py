"""The one way from frames to faces. Checking, training, adapting and exporting all take it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facevet.core.types import Face, Pixels
from facevet.faces.detection import detect_faces
from facevet.faces.geometry import scaled
from facevet.faces.quality import MEASURED_PIXELS, Quality, measure_quality
from facevet.faces.tracking import Choice, face_in, tracker_for
from facevet.media.clips import Clip, Frame
from facevet.media.sampling import showings
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import cut, featurise, spare_resolution

STREAM_VERSION = 6
"""Rises whenever decoding, sampling, detection, quality or cropping gives other values."""


@dataclass(frozen=True)
class Sighting:
    """One face in one frame."""

    frame: Frame
    face: Face
    track: int = 0

    def scene(self, most_reduction: float = 1) -> tuple[Pixels, Face]:
        """The picture around the face, and the face in that picture's own pixels."""
        pixels = self.frame.coarsest(most_reduction)
        return pixels, scaled(self.face, pixels.shape[1] / self.frame.width)

    @cached_property
    def quality(self) -> Quality:
        pixels = self.frame.coarsest(self.face.box.width / MEASURED_PIXELS)
        return measure_quality(pixels, self.face, pixels.shape[1] / self.frame.width)

    def crop(self, spec: InputSpec) -> Pixels:
        """From the smallest copy of the frame that is still as fine as the crop."""
        shape = self.frame.height, self.frame.width
        return cut(*self.scene(spare_resolution(shape, self.face, spec)), spec)

    def inputs(self, specs: Mapping[str, InputSpec]) -> dict[str, np.ndarray]:
        """What a model receives, without a batch axis."""
        return {name: featurise(self.crop(spec), spec) for name, spec in specs.items()}


class FaceStream:
    """Takes one frame at a time, and gives its chosen faces with their tracks.

    A `Face` as the choice is a data set's annotation, which stands in every frame. If it lacks
    the landmarks that one of `specs` needs, it takes those of the face that is found in its box.
    """

    def __init__(self, choice: Choice | Face = None, specs: Iterable[InputSpec] = ()) -> None:
        self._stated = choice if isinstance(choice, Face) else None
        self._tracker = tracker_for(None if isinstance(choice, Face) else choice)
        self._needs_landmarks = any(spec.crop == "aligned" for spec in specs)

    def see(self, frame: Frame) -> list[Sighting]:
        stated = self._stated
        if stated and (stated.landmarks or not self._needs_landmarks):
            return [Sighting(frame, stated)]
        faces = detect_faces(frame.coarsest(), (frame.width, frame.height))
        if stated:
            found = face_in(stated.box, faces)
            return [Sighting(frame, replace(stated, landmarks=found.landmarks))] if found else []
        followed = self._tracker.follow(faces, frame.time)
        return [Sighting(frame, face, track) for track, face in followed.items()]


def shown_frames(clip: Clip, indices: Sequence[int]) -> Iterator[Frame]:
    """Those frames. One that is held on screen comes several times."""
    for frame in clip.frames(indices):
        for time in showings(clip.times, clip.end, frame.index):
            yield replace(frame, time=time)


def sample_faces(
    clip: Clip, indices: Sequence[int], stated: Face | None, specs: Iterable[InputSpec] = ()
) -> Iterator[Sighting]:
    """A sample's stated face in those frames, or else its largest."""
    stream = FaceStream(stated or "largest", specs)
    for frame in clip.frames(indices) if stated else shown_frames(clip, indices):
        yield from stream.see(frame)
