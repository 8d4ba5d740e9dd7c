"""Every map of one face in one frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from facevet.core.errors import FacevetError, MediaError
from facevet.core.tasks import TASKS
from facevet.core.threads import checking_threads
from facevet.core.types import Box, Face, Pixels, Task
from facevet.explaining.attention import AttentionMaps, attention_maps
from facevet.explaining.occlusion import FINE, OcclusionMap, occlusion_map
from facevet.explaining.suspects import face_at, suspect_rows
from facevet.faces.reasons import wording
from facevet.media.clips import Frame
from facevet.media.opening import open_clip
from facevet.media.sources import Source
from facevet.pipeline.checker import Checker
from facevet.pipeline.crops import featurise
from facevet.pipeline.model import Model
from facevet.pipeline.options import FaceOption, ModelOption
from facevet.pipeline.stream import Sighting


@dataclass(frozen=True)
class Explanation:
    time: float
    box: Box
    score: float
    """Of this frame alone."""
    occlusion: Mapping[str, OcclusionMap]
    """For each of the model's inputs."""
    attention: AttentionMaps | None
    """Only a ViT has it."""


def explain(
    source: Source,
    task: Task | None = None,
    model: ModelOption = None,
    face: FaceOption = "largest",
) -> Explanation:
    """The maps of a face's most suspect frame, from a path, bytes or a binary file.

    The options are those of `facevet.check`, for one task. With `face=None` the most suspect of
    all faces is explained.
    """
    if isinstance(source, Image.Image | np.ndarray | list | tuple):
        raise FacevetError("Give the path or the bytes of a file to explain, not its pixels.")
    checker = Checker(task, model)
    task, *others = checker.plan().required
    if others:
        raise FacevetError(f"Explain one task at a time: {' or '.join(TASKS)}.")
    result = checker.check(source, face=face, task=task)
    if result.error:
        raise MediaError(result.error)
    suspects = [
        (seen, row) for seen in result.faces for row in suspect_rows(seen, seen.tasks[task], 1)
    ]
    if not suspects:
        reason = wording(result.tasks[task].reason or "no_face")
        raise FacevetError(f"There is no score to explain: {reason.words}.")
    seen, row = max(suspects, key=lambda suspect: suspect[0].tasks[task].score or 0)
    with open_clip(source, part=seen.part) as clip:
        [frame] = clip.frames([seen.frames[row]])
        return explain_face(checker.models[task], frame, face_at(seen, row))


def explain_face(model: Model, frame: Frame, face: Face, positions: int = FINE) -> Explanation:
    """From the very crops that a check scores."""
    specs = model.card.inputs
    sighting = Sighting(frame, face)
    crops = {name: sighting.crop(spec) for name, spec in specs.items()}
    inputs = {name: featurise(crops[name], spec) for name, spec in specs.items()}

    def score_with(name: str, crop: Pixels) -> float:
        return model.score(inputs | {name: featurise(crop, specs[name])})

    occlusion = {
        name: occlusion_map(partial(score_with, name), crop, positions, checking_threads())
        for name, crop in crops.items()
    }
    score = next(iter(occlusion.values())).score
    return Explanation(frame.time, face.box, score, occlusion, attention_maps(model, inputs))
