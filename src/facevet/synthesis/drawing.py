"""One training row from one scene."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from facevet.core.types import Box, Face, Pixels
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import prepare
from facevet.synthesis.camera import filmed
from facevet.synthesis.chance import Chance
from facevet.synthesis.codecs import as_photo, as_video
from facevet.synthesis.framing import View, moved, tilt, view_of, warped
from facevet.synthesis.presentation import Props, as_seen, live_view, made_up_attack
from facevet.synthesis.scenes import Scene, widened
from facevet.synthesis.swaps import made_up_swap, softened

_TIGHTEST_CONTEXT = 1.15


@dataclass(frozen=True)
class Shot:
    """A camera's picture, its face, and the kind of attack if one was made up."""

    pixels: Pixels
    face: Face
    attack_type: str

    def inputs(self, specs: Mapping[str, InputSpec]) -> dict[str, np.ndarray]:
        return prepare(self.pixels, self.face, specs)


def presentation_shot(
    scene: Scene, made_up: bool, context: float, props: Props, chance: Chance
) -> Shot:
    if chance.happens(0.45):
        context = chance.between(min(_TIGHTEST_CONTEXT, context), context)
    if scene.person is not None and chance.happens(0.55):
        # Most training faces come as tight crops, while a webcam shows much of the room.
        scene = widened(scene)
    view = live_view(scene, context * chance.between(1, 1.1), props, chance)
    own = chance.branch()
    view, attack_type = (
        made_up_attack(view, props, own) if made_up else (as_seen(view, props, own), "")
    )
    return _shot(view, attack_type, chance, harshness=1, codec=as_photo)


def swap_shot(scene: Scene, made_up: bool, context: float, props: Props, chance: Chance) -> Shot:
    context *= 1.15
    face_side = min(scene.face_side, chance.log_between(60, 500))
    view = view_of(scene, context, round(context * face_side), chance)
    own = chance.branch()
    if made_up:
        view = made_up_swap(view, view_of(own.pick(props.people), context, view.side, own), own)
    view = softened(view, chance)
    if chance.happens(0.4):
        matrix = tilt(view, chance, degrees=15, skew=0.02)
        view = View(warped(view.picture, matrix), moved(view.face, matrix))
    harshness, codec = chance.pick([0.4, 0.7, 1]), chance.pick([as_photo, as_video])
    return _shot(view, "face_swap" if made_up else "", chance, harshness, codec)


def _shot(
    view: View,
    attack_type: str,
    chance: Chance,
    harshness: float,
    codec: Callable[[Pixels, Chance], Pixels],
) -> Shot:
    pixels = filmed(view.picture, chance, harshness)
    if chance.happens(0.75):
        pixels = codec(pixels, chance)
    scale = len(pixels) / view.side
    face = moved(view.face, np.diag([scale, scale, 1]))
    # A detector's box wavers from frame to frame.
    x, y, width, height = (
        round(length + chance.within(0.04) * face.box.width) for length in face.box
    )
    return Shot(pixels, Face(Box(x, y, width, height), face.landmarks), attack_type)
