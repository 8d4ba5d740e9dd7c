"""Telling which face in a frame continues which of the frames before."""

from collections.abc import Sequence
from typing import Literal, Protocol, TypeAlias

from facevet.core.errors import MediaError
from facevet.core.types import Box, Face
from facevet.faces.geometry import intersection, overlap, separation

MAX_TRACKS = 2000

Choice: TypeAlias = Literal["largest"] | Box | None
"""Whom a verdict covers: the largest face, the one in a box, or everyone."""

_MOST_SEPARATION = 2.0
_MOST_SEPARATION_AFTER_A_GAP = 1.0
_GAP_SECONDS = 3.0
_ALMOST_AS_LARGE = 0.7
_LEAST_SHARE_IN_BOX = 0.5
_LEAST_OVERLAP = 0.04


class Tracker(Protocol):
    def follow(self, faces: Sequence[Face], time: float) -> dict[int, Face]:
        """The chosen faces of the next frame, by the number of their track."""


def tracker_for(choice: Choice) -> Tracker:
    if choice is None:
        return _Everyone()
    return _Largest() if choice == "largest" else _InBox(choice)


def face_in(box: Box, faces: Sequence[Face]) -> Face | None:
    """The face that a caller's box means. Detectors draw boxes differently, so it may be loose
    or tight, but a much smaller face that happens to lie inside it is not the one."""

    def fits(face: Face) -> bool:
        shared = intersection(box, face.box).area / min(box.area, face.box.area)
        return shared >= _LEAST_SHARE_IN_BOX and overlap(box, face.box) >= _LEAST_OVERLAP

    return max(filter(fits, faces), key=lambda face: overlap(box, face.box), default=None)


class _Everyone:
    """Links by place and size, nearest first. It does not recognise people."""

    def __init__(self) -> None:
        self._last_seen: list[tuple[Box, float]] = []

    def follow(self, faces: Sequence[Face], time: float) -> dict[int, Face]:
        links = []
        for track, (box, seen) in enumerate(self._last_seen):
            stale = time - seen > _GAP_SECONDS
            reach = _MOST_SEPARATION_AFTER_A_GAP if stale else _MOST_SEPARATION
            distances = (separation(box, face.box) for face in faces)
            links += [(stale, far, track, n) for n, far in enumerate(distances) if far <= reach]
        followed: dict[int, Face] = {}
        free = dict(enumerate(faces))
        for _, _, track, n in sorted(links):
            if track not in followed and n in free:
                followed[track] = free.pop(n)
                self._last_seen[track] = followed[track].box, time
        for face in free.values():
            followed[len(self._last_seen)] = face
            self._last_seen.append((face.box, time))
        if len(self._last_seen) > MAX_TRACKS:
            raise MediaError(
                f"It shows more than {MAX_TRACKS} people, the limit. Cut it into parts."
            )
        return followed


class _Largest:
    """Stays with one person while another is about as large, rather than flit between them."""

    def __init__(self) -> None:
        self._last: Box | None = None

    def follow(self, faces: Sequence[Face], time: float) -> dict[int, Face]:
        if not faces:
            return {}
        least_area = _ALMOST_AS_LARGE * faces[0].box.area
        last = self._last or faces[0].box
        large = (face for face in faces if face.box.area >= least_area)
        chosen = min(large, key=lambda face: separation(last, face.box))
        self._last = chosen.box
        return {0: chosen}


class _InBox:
    """Whoever is in the box, or else the person who was there last, wherever they have moved."""

    def __init__(self, box: Box) -> None:
        self._box = box
        self._everyone = _Everyone()
        self._track = -1

    def follow(self, faces: Sequence[Face], time: float) -> dict[int, Face]:
        followed = self._everyone.follow(faces, time)
        inside = face_in(self._box, faces)
        self._track = next((n for n, face in followed.items() if face is inside), self._track)
        return {0: followed[self._track]} if self._track in followed else {}
