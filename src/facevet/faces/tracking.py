"""Telling which face in a frame continues which of the frames before."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

import cv2
import numpy as np

from facevet.core.errors import MediaError
from facevet.core.types import Box, Face, Pixels, Point
from facevet.faces.geometry import intersection, overlap, separation
from facevet.faces.reasons import Reason

MAX_TRACKS = 2000

Choice: TypeAlias = Literal["largest"] | Box | None
"""Whom a verdict covers: the largest face, the one in a box, or everyone."""
Looker: TypeAlias = Callable[[Box], Pixels]
"""Gives the `thumbnail` of a box in the present frame."""
Shades: TypeAlias = list[int]

_MOST_SEPARATION = 2.0
_MOST_SEPARATION_AFTER_A_GAP = 1.0
_GAP_SECONDS = 3.0
_UNLIKENESS_WEIGHT = 4.0
_ALMOST_AS_LARGE = 0.7
_THUMBNAIL_SIDE = 24


def thumbnail(pixels: Pixels, box: Box) -> Pixels:
    """A head with a little around it: enough to see a cut, too little to recognise anyone."""
    (x, y), side = box.centre, max(math.sqrt(box.area), 1)
    left, top = (max(round(centre - side), 0) for centre in (x, y))
    head = pixels[top : max(round(y + side), 0), left : max(round(x + side), 0)]
    step = max(min(head.shape[:2]) // (8 * _THUMBNAIL_SIDE), 1)
    head = head[::step, ::step] if head.size else pixels
    return cv2.resize(head, (_THUMBNAIL_SIDE,) * 2, interpolation=cv2.INTER_AREA)


def shades(thumbnail: Pixels) -> Shades:
    """All that is kept of a thumbnail: its colours in 6 x 6 cells."""
    return cv2.resize(thumbnail, (6, 6), interpolation=cv2.INTER_AREA).ravel().tolist()


def unlikeness(first: Shades, second: Shades) -> float:
    """0 for heads that differ only in exposure."""
    one, other = np.add(first, 16.0), np.add(second, 16.0)
    return float(np.abs(one / one.mean() - other / other.mean()).mean())


def face_in(box: Box, faces: Sequence[Face]) -> Face | Reason:
    """The one face that a caller's box clearly fits, or why there is none.

    Read as x, y, width and height, a box of two corners starts at the face that was meant but is
    too large, and may fit a neighbour.
    """
    corners = Box(box.x, box.y, box.width - box.x, box.height - box.y)
    meant = [face for face in faces if min(corners[2:]) > 0 and _fits(corners, face.box)]
    fitting = [face for face in faces if _fits(box, face.box)]
    if any(face not in fitting for face in meant):
        return "box_of_corners"
    shares = {face: intersection(box, face.box).area / face.box.area for face in faces}
    if len(fitting) != 1:
        return "box_unclear" if any(shares.values()) else "no_face"
    [chosen] = fitting
    rivals = [face for face in faces if shares[face] > 0.5 and face.box.area > chosen.box.area / 9]
    return chosen if set(rivals) <= {chosen} else "box_unclear"


def _fits(box: Box, face: Box) -> bool:
    """Detectors draw boxes differently, so it may be loose or tight, but not off centre."""
    off_centre = math.dist(box.centre, face.centre) / math.sqrt(face.area)
    return off_centre <= 0.45 and overlap(box, face) >= 0.15


def _crowded(faces: Sequence[Face]) -> set[Face]:
    """Those so near to another that they may hide each other, which changes their look."""
    return {
        face
        for pair in combinations(faces, 2)
        if math.dist(pair[0].box.centre, pair[1].box.centre) < pair[0].box.width + pair[1].box.width
        for face in pair
    }


class _Last(NamedTuple):
    box: Box
    time: float
    look: Shades
    is_crowded: bool = False
    velocity: Point = (0, 0)

    def distance(self, box: Box, time: float) -> float:
        """From where the face was or, if that is nearer, from where it was heading."""
        x, y = (round(speed * min(time - self.time, _GAP_SECONDS)) for speed in self.velocity)
        ahead = self.box._replace(x=self.box.x + x, y=self.box.y + y)
        return min(separation(self.box, box), separation(ahead, box))


@dataclass
class TrackerState:
    """All that a tracker remembers. It holds no picture."""

    last: dict[int, _Last] = field(default_factory=dict)
    doubt: Reason | None = None
    """Why the choice of face can't be trusted."""
    chosen_box: Box | None = None
    chosen_track: int | None = None


class Tracker:
    """Follows everyone. It links faces by place, size, motion and look, and recognises nobody."""

    _most_unlikeness = 0.27
    """Past this, the face and what surrounds it have changed as they do at a cut."""

    def __init__(self) -> None:
        self.state = TrackerState()

    def follow(self, faces: Sequence[Face], time: float, look: Looker) -> dict[int, Face]:
        """The chosen faces of the next frame, by the number of their track."""
        links, crowded = [], _crowded(faces)
        looks = {face: shades(look(face.box)) for face in faces}
        for track, last in self.state.last.items():
            stale = time - last.time > _GAP_SECONDS
            reach = _MOST_SEPARATION_AFTER_A_GAP if stale else _MOST_SEPARATION
            for place, face in enumerate(faces):
                if (distance := last.distance(face.box, time)) > reach:
                    continue
                unlike = unlikeness(last.look, looks[face])
                if unlike <= self._most_unlikeness or last.is_crowded or face in crowded:
                    links.append((stale, distance + _UNLIKENESS_WEIGHT * unlike, track, place))
        followed: dict[int, Face] = {}
        free = dict(enumerate(faces))
        for _, _, track, place in sorted(links):
            if track not in followed and place in free:
                followed[track] = free.pop(place)
        followed |= enumerate(free.values(), max(self.state.last, default=-1) + 1)
        for track, face in followed.items():
            last = self.state.last.get(track, _Last(face.box, time, looks[face]))
            x, y = np.subtract(face.box.centre, last.box.centre) / max(time - last.time, 0.2)
            self.state.last[track] = _Last(face.box, time, looks[face], face in crowded, (x, y))
        if len(self.state.last) > MAX_TRACKS:
            raise MediaError(
                f"It shows more than {MAX_TRACKS} people, the limit. Cut it into parts."
            )
        return followed

    def forget(self, before: float) -> None:
        self.state.last = {
            track: last for track, last in self.state.last.items() if last.time >= before
        }


def tracker_for(choice: Choice) -> Tracker:
    if choice is None:
        return Tracker()
    return _Largest() if choice == "largest" else _InBox(choice)


class _Largest(Tracker):
    """Stays with one person while another is about as large, rather than flit between them."""

    def follow(self, faces: Sequence[Face], time: float, look: Looker) -> dict[int, Face]:
        if not faces:
            return {}
        least_area = _ALMOST_AS_LARGE * faces[0].box.area
        last = self.state.chosen_box or faces[0].box
        large = (face for face in faces if face.box.area >= least_area)
        chosen = min(large, key=lambda face: separation(last, face.box))
        self.state.chosen_box = chosen.box
        return {0: chosen}


class _InBox(Tracker):
    """Whoever is in the box, or else the person who was there last, wherever they have moved."""

    _most_unlikeness = math.inf  # What replaces the chosen face must be judged in its place.

    def __init__(self, box: Box) -> None:
        super().__init__()
        self._box = box

    def follow(self, faces: Sequence[Face], time: float, look: Looker) -> dict[int, Face]:
        followed = super().follow(faces, time, look)
        inside = face_in(self._box, faces)
        if isinstance(inside, Face):
            self.state.chosen_track = next(
                track for track, face in followed.items() if face is inside
            )
        # Corners stay a doubt, even if a neighbour walks into the misread box later.
        if self.state.doubt != "box_of_corners":
            self.state.doubt = str(inside) if self.state.chosen_track is None else None
        chosen = followed.get(-1 if self.state.chosen_track is None else self.state.chosen_track)
        return {0: chosen} if chosen else {}
