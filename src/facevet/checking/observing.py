"""Following faces through a clip. Checking, training and evaluating all see them this way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from facevet.faces.detection import detect_faces
from facevet.faces.geometry import scaled
from facevet.faces.quality import MEASURED_PIXELS, Quality, measure_quality
from facevet.faces.reasons import Reason
from facevet.faces.tracking import Choice, face_in, tracker_for
from facevet.inputs.preparing import cut, spare_resolution
from facevet.inputs.spec import InputSpec
from facevet.media.clips import Clip, Frame
from facevet.media.opening import open_clip
from facevet.media.sampling import Sampling, showings
from facevet.media.sources import Source
from facevet.types import Box, Face, Pixels

OBSERVATION_VERSION = 5
"""Rises whenever decoding, sampling, detection, quality or cropping gives other values."""


@dataclass(frozen=True)
class Observation:
    """One person in a file. Each tuple and each stack of crops has a row for every sampled frame
    that shows them."""

    sampled: int
    indices: tuple[int, ...]
    times: tuple[float, ...]
    boxes: tuple[Box, ...]
    qualities: tuple[Quality, ...]
    crops: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.times)

    @property
    def reason(self) -> Reason | None:
        return None if self.times else "no_face"


def observe(
    source: Source, specs: Mapping[str, InputSpec], sampling: Sampling, face: Face | None = None
) -> Observation:
    """The largest face of a file, or the annotated `face`, which then stands in every frame."""
    indices, times, boxes, qualities = [], [], [], []
    crops: dict[str, list[Pixels]] = {name: [] for name in specs}
    with open_clip(source) as clip:
        sampled = sampling.select(clip.times, clip.end)
        for frame, seen in main_faces(clip, sampled, specs, face):
            indices.append(frame.index)
            times.append(frame.time)
            boxes.append(seen.box)
            qualities.append(quality_in(frame, seen))
            for name, spec in specs.items():
                crops[name].append(crop_from(frame, seen, spec))
    stacks = {
        name: np.array(crops[name], np.uint8).reshape(-1, *spec.crop_shape)
        for name, spec in specs.items()
    }
    return Observation(
        len(sampled), tuple(indices), tuple(times), tuple(boxes), tuple(qualities), stacks
    )


def follow_faces(
    clip: Clip, indices: Sequence[int], choice: Choice
) -> Iterator[tuple[Frame, dict[int, Face]]]:
    """Those frames, each with its chosen faces by the number of their track. A held frame comes
    several times."""
    tracker = tracker_for(choice)
    for frame in clip.frames(indices):
        faces = _faces_in(frame)
        for time in showings(clip.times, clip.end, frame.index):
            yield replace(frame, time=time), tracker.follow(faces, time)


def quality_in(frame: Frame, face: Face) -> Quality:
    pixels = frame.coarsest(face.box.width / MEASURED_PIXELS)
    return measure_quality(pixels, face, pixels.shape[1] / frame.width)


def crop_from(frame: Frame, face: Face, spec: InputSpec) -> Pixels:
    """`cut`, from the smallest copy of the frame that is still as fine as the crop."""
    pixels = frame.coarsest(spare_resolution((frame.height, frame.width), face, spec))
    return cut(pixels, scaled(face, pixels.shape[1] / frame.width), spec)


def _faces_in(frame: Frame) -> list[Face]:
    return detect_faces(frame.coarsest(), (frame.width, frame.height))


def main_faces(
    clip: Clip, indices: Sequence[int], specs: Mapping[str, InputSpec], face: Face | None
) -> Iterator[tuple[Frame, Face]]:
    if face is None:
        followed = follow_faces(clip, indices, "largest")
        yield from ((frame, faces[0]) for frame, faces in followed if faces)
        return
    lacks_landmarks = not face.landmarks and any(s.crop == "aligned" for s in specs.values())
    for frame in clip.frames(indices):
        if not lacks_landmarks:
            yield frame, face
        elif detected := face_in(face.box, _faces_in(frame)):
            yield frame, replace(face, landmarks=detected.landmarks)
