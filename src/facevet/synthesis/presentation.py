"""Made-up presentation attacks, and the live scenes that must not be taken for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facevet.core.types import Pixels
from facevet.synthesis import paint
from facevet.synthesis.chance import Canvas, Chance
from facevet.synthesis.framing import View, backdrop, moved, tilt, view_of, warped
from facevet.synthesis.held import Held, fingers, skin_of
from facevet.synthesis.prints import cut_out, filling_paper, on_paper
from facevet.synthesis.scenes import Scene
from facevet.synthesis.screens import filling_screen, on_screen

SIDE = 208
"""The effects' sizes in pixels suit a view this wide."""


@dataclass(frozen=True)
class Props:
    """Empty rooms, and other people to hold an attack or lend a face."""

    rooms: Sequence[Pixels]
    people: Sequence[Scene]


def live_view(scene: Scene, context: float, props: Props, chance: Chance) -> View:
    """A person, perhaps moved to another room and relit. Attacks show such views too, so neither
    the rooms nor the seams of the move say anything about the class."""
    view = view_of(scene, context, SIDE, chance)
    if view.person is None:
        return view
    picture = view.picture
    if chance.happens(0.22):
        room = _room(props, chance)
        if chance.happens(0.25):
            room = _with_monitor(room, props, chance)
        picture = paint.over(picture, room, paint.blurred(view.person, chance.between(0.7, 1.6)))
    if chance.happens(0.35):
        # A window behind the person, or a monitor's light on them.
        blue = chance.between(-0.08, 0.14)
        light = np.exp(np.array([-blue, 0, blue], np.float32)) * chance.log_between(0.4, 1.25)
        person = paint.recoloured(picture, light, 0, chance.between(0.6, 1.05))
        room = picture * chance.log_between(0.7, 1.7)
        picture = paint.over(person, room, paint.blurred(view.person, chance.between(2, 8)))
    return replace(view, picture=picture.clip(0, 1))


def as_seen(view: View, props: Props, chance: Chance) -> View:
    """The view itself before the camera, at times with a hand or a phone beside the face."""
    picture = view.picture
    if chance.happens(0.5):
        # Published photos are more vivid than a room before a webcam.
        picture = paint.recoloured(picture, saturation=chance.between(0.55, 0.9))
    if view.person is not None and chance.happens(0.2):
        picture = _backlit(picture, view.person, chance)
    if chance.happens(0.08):
        x, y, width, height = view.face.box
        left = x + width * (
            chance.between(0.9, 1.3) if chance.happens(0.5) else chance.between(-0.9, -0.5)
        )
        top = y + height * chance.between(0.2, 1.1)
        edges = left, top, left + width * 0.6, top + height * 0.95
        phone = paint.rounded_box(SIDE, edges, width * 0.06) * chance.happens(0.7)
        picture = paint.over(
            paint.flat(SIDE, chance.colour(0.8, 1.2) * chance.log_between(0.03, 0.7)),
            picture,
            phone,
        )
        hand, mask = fingers(SIDE, edges, skin_of(view), chance)
        picture = paint.over(hand, picture, mask)
    return _tilted(replace(view, picture=picture), chance)


def made_up_attack(view: View, props: Props, chance: Chance) -> tuple[View, str]:
    """The view shown on a screen or on paper, and which of the two."""
    if chance.happens(0.58):
        room = chance.pick(props.rooms)
        if chance.happens(0.25):
            return _tilted(
                replace(view, picture=filling_screen(view, room, chance)), chance
            ), "screen"
        return _staged(view, on_screen(view, room, chance), props, chance, dim=0.55), "screen"
    if chance.happens(0.12):
        return _tilted(replace(view, picture=filling_paper(view, chance)), chance), "print"
    if chance.happens(0.2):
        return _worn(view, props, chance), "print"
    return _staged(view, on_paper(view, chance), props, chance, dim=0.8), "print"


def _backlit(picture: Canvas, foreground: Canvas, chance: Chance) -> Canvas:
    """A window burns out part of the room, and its glare veils what is before it."""
    room = 1 - paint.blurred(foreground, chance.between(0.8, 2))
    slope = paint.ramp(SIDE, chance.between(-math.pi - 0.3, 0.3)) + chance.between(-0.2, 0.5)
    lit = room * (0.5 + slope * chance.log_between(2, 30)).clip(0, 1)
    daylight = np.exp(np.array([-1, 0, 1], np.float32) * chance.between(-0.05, 0.2))
    burnt = paint.recoloured(picture, chance.log_between(1.5, 4), daylight * chance.between(0, 0.7))
    picture = paint.over(burnt, picture * chance.log_between(0.55, 1.3), lit)
    glare = paint.blurred((picture - 0.8).clip(0, 0.6), chance.log_between(5, 45))
    picture = picture.clip(0, 1)
    return picture + (1 - picture) * glare * daylight * chance.between(0.2, 1.3)


def _tilted(view: View, chance: Chance) -> View:
    matrix = tilt(view, chance, degrees=16, skew=0.035)
    return View(warped(view.picture, matrix), moved(view.face, matrix))


def _staged(view: View, held: Held, props: Props, chance: Chance, dim: float) -> View:
    """Hold a thing up in a room. A camera that exposes for it may darken the room to `dim`."""
    holder = view_of(chance.pick(props.people), chance.between(1.5, 3), SIDE, chance)
    if chance.happens(0.45):
        shift = np.array(
            [[1, 0, chance.within(0.5) * SIDE], [0, 1, chance.between(-0.5, 0.1) * SIDE], [0, 0, 1]]
        )
        behind = paint.blurred(warped(holder.picture, shift), chance.between(0.4, 1.8))
    else:
        behind = _room(props, chance)
    behind = paint.recoloured(behind, chance.log_between(dim, 1.4), 0, chance.between(0.5, 1.05))
    if chance.happens(0.3):
        # A picture taken in the same room has an edge that hardly shows.
        gap = paint.blurred(held.picture.clip(0, 1) - behind, SIDE * chance.between(0.1, 0.3))
        behind = behind + gap * chance.between(0.6, 1)
    picture = paint.over(
        held.picture, behind, paint.blurred(held.outline, chance.between(0.3, 1.2))
    )
    if chance.happens(0.1):
        # Or else a window in view would vouch for an attack.
        picture = _backlit(picture.clip(0, 1), held.outline, chance)
    if chance.happens(0.55):
        hand, mask = fingers(SIDE, held.edges, skin_of(holder), chance)
        # Fingers mostly lie behind a phone and only their tips come round it.
        picture = paint.over(hand, picture, mask * (1 - held.outline * chance.happens(0.35)))
    return _tilted(replace(view, picture=picture), chance)


def _worn(view: View, props: Props, chance: Chance) -> View:
    """A cut-out face before someone's own."""
    mask = cut_out(view, chance)
    wearer = view_of(chance.pick(props.people), 4, SIDE, chance) if chance.happens(0.7) else view
    scale = view.face_side / wearer.face_side * chance.between(0.85, 1.1)
    shift = np.subtract(view.face.box.centre, np.multiply(wearer.face.box.centre, scale))
    behind = warped(
        wearer.picture, np.array([[scale, 0, shift[0]], [0, scale, shift[1]], [0, 0, 1]])
    )
    shadow = np.roll(
        paint.blurred(mask.outline, 2.5), (chance.whole(1, 5), chance.whole(-3, 3)), (0, 1)
    )
    behind = behind * paint.rgb(1 - shadow * chance.between(0.1, 0.6))
    picture = paint.over(mask.picture, behind, mask.outline)
    if chance.happens(0.5):
        hand, grip = fingers(SIDE, mask.edges, skin_of(wearer), chance)
        picture = paint.over(hand, picture, grip)
    return _tilted(replace(view, picture=picture), chance)


def _room(props: Props, chance: Chance) -> Canvas:
    room = backdrop(chance.pick(props.rooms), SIDE, chance)
    if chance.happens(0.3):
        wall = paint.flat(SIDE, chance.colour(0.93, 1.07) * chance.between(0.4, 0.95))
        room = room + (wall - room) * chance.between(0.4, 0.9)
    return paint.blurred(room, chance.between(0.3, 1.5))


def _with_monitor(room: Canvas, props: Props, chance: Chance) -> Canvas:
    """A lit screen, window or framed picture on the wall behind."""
    x, y = chance.between(-0.3, 0.7) * SIDE, chance.between(-0.2, 0.4) * SIDE
    edges = x, y, x + SIDE * chance.between(0.3, 0.8), y + SIDE * chance.between(0.25, 0.55)
    frame = paint.rounded_box(SIDE, edges, grow=chance.between(2, 8))
    room = paint.over(paint.flat(SIDE, chance.log_between(0.02, 0.6)), room, frame)
    lit = paint.recoloured(_room(props, chance), chance.colour(1, 1.4) * chance.log_between(0.3, 2))
    return paint.over(lit, room, paint.rounded_box(SIDE, edges))
