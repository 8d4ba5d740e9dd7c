"""The user's frames as embeddings, with variations of them like those the model was trained on."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facevet.adapting.thinning import Order
from facevet.core.errors import MediaError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.core.types import Face, Label, Sample
from facevet.faces.geometry import scaled
from facevet.faces.reasons import Reason
from facevet.learning.contract import Inputs
from facevet.media.clips import Clip, Frame
from facevet.media.opening import open_clip
from facevet.media.sampling import Sampling
from facevet.metrics.curves import Floats
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model
from facevet.pipeline.stream import sample_faces
from facevet.synthesis.chance import Chance
from facevet.synthesis.drawing import presentation_shot, swap_shot
from facevet.synthesis.presentation import Props
from facevet.synthesis.scenes import scene_around

_DECODED_PIXELS = 6e9
"""Over all videos. Three and a half minutes of 720p, which one core decodes in about 20 s."""
_VARIED_A_CLASS = 60
_SMALLEST_VARIED_FACE, _LARGEST_VARIED_FACE = 32, 280

log = logging.getLogger(__name__)


class Kind(IntEnum):
    SEEN = 0
    REFILMED = 1
    MADE_UP = 2


@dataclass(frozen=True)
class Footage:
    """The arrays have a row for each usable frame, and for each of its variations."""

    frames: Sequence[Sample]
    """The sample of each usable frame."""
    embeddings: Floats
    kinds: NDArray[np.int64]
    origins: NDArray[np.int64]
    """Indices in `frames`."""
    left_out: Counter[tuple[Label, Reason]]
    cut_short: int
    """The number of videos of which only the start was read."""

    @property
    def is_attack(self) -> NDArray[np.bool_]:
        attacks = np.array([sample.label == "attack" for sample in self.frames])
        return attacks[self.origins] | (self.kinds == Kind.MADE_UP)


class _Row(NamedTuple):
    kind: Kind
    inputs: Inputs


@dataclass
class _Reading:
    rows: list[_Row] = field(default_factory=list)
    """Each frame is followed by its variations."""
    failures: list[Reason] = field(default_factory=list)
    cut_short: bool = False


def read_footage(model: Model, orders: Sequence[Order]) -> Footage:
    """Faces are found and cropped as `check --face largest` does. Nothing is cached."""
    pixels_each = _DECODED_PIXELS / max(sum(not order.is_photo for order in orders), 1)
    planned: Counter[Label] = Counter()
    for order in orders:
        planned[order.sample.label] += order.frames

    def read(place: int) -> _Reading:
        order = orders[place]
        varied = _VARIED_A_CLASS / planned[order.sample.label]
        try:
            return _read(order, model.card, pixels_each, varied, Chance(place))
        except MediaError as error:
            log.warning("Left out: %r: %s", str(order.sample.path), error)
            return _Reading(failures=["unreadable"])

    readings = list(track(map_threads(read, range(len(orders))), "Reading", len(orders)))
    pairs = [(order.sample, reading) for order, reading in zip(orders, readings, strict=True)]
    rows = [row for reading in readings for row in reading.rows]
    embeddings = map_threads(lambda row: model.run(row.inputs, "embedding"), rows)
    kinds = np.array([row.kind for row in rows], np.int64)
    return Footage(
        frames=[sample for sample, one in pairs for row in one.rows if row.kind == Kind.SEEN],
        embeddings=np.array(list(track(embeddings, "Embedding", len(rows))), np.float64),
        kinds=kinds,
        origins=np.cumsum(kinds == Kind.SEEN) - 1,
        left_out=Counter((sample.label, why) for sample, one in pairs for why in one.failures),
        cut_short=sum(reading.cut_short for reading in readings),
    )


def _read(order: Order, card: ModelCard, pixels: float, varied: float, chance: Chance) -> _Reading:
    sample, specs = order.sample, card.inputs
    with open_clip(sample.path) as clip:
        reach = _reach(clip, pixels)
        indices = Sampling(mode="spread", count=order.frames).select(clip.times[:reach])
        reading, faceless = _Reading(cut_short=reach < len(clip.times)), len(indices)
        for sighting in sample_faces(clip, indices, sample.face, specs.values()):
            frame, face = sighting.frame, sighting.face
            faceless -= 1
            if failure := card.quality.failure(sighting.quality):
                reading.failures.append(failure)
                continue
            seen = sighting.inputs(specs)
            reading.rows.append(_Row(Kind.SEEN, seen))
            if card.recipe.get("synthesis") and chance.happens(varied):
                reading.rows += _variations(frame, face, sample.label, card, chance)
    reading.failures += ["no_face"] * faceless
    return reading


def _reach(clip: Clip, pixels: float) -> int:
    """How many of a clip's first frames come to that many pixels."""
    if not clip.is_video:
        return 1
    [first] = clip.frames([0])
    return max(int(pixels / (first.width * first.height)), 1)


def _variations(
    frame: Frame, face: Face, label: Label, card: ModelCard, chance: Chance
) -> Iterator[_Row]:
    """The frame through another camera and, if it is bona fide, as an attack.

    Without that attack the head could learn that this person, or this room, is always genuine.
    """
    if not face.landmarks or face.box.width < _SMALLEST_VARIED_FACE:
        return
    context = max(spec.scale for spec in card.inputs.values())
    pixels = frame.coarsest(face.box.width / _LARGEST_VARIED_FACE)
    face = scaled(face, pixels.shape[1] / frame.width)
    scene = scene_around(pixels, face, context * 1.15, _LARGEST_VARIED_FACE)
    shoot = presentation_shot if card.task == "liveness" else swap_shot
    # Its own props, so that nothing of a held-back frame is taught through another.
    props = Props([scene.pixels], [scene])
    for kind in (Kind.REFILMED, Kind.MADE_UP) if label == "bona_fide" else (Kind.REFILMED,):
        shot = shoot(scene, kind == Kind.MADE_UP, context, props, chance)
        yield _Row(kind, shot.inputs(card.inputs))
