"""The pictures of one file, from a second pass over the few frames that are shown."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from facevet.core.threads import checking_threads
from facevet.core.types import Box, Label, Task
from facevet.explaining import Explanation, OcclusionMap
from facevet.explaining.drawing import enlarged
from facevet.explaining.explanation import explain_face
from facevet.explaining.occlusion import COARSE, FINE
from facevet.explaining.suspects import face_at, suspect_rows
from facevet.media.clips import Frame
from facevet.media.opening import open_clips
from facevet.pipeline.card import InputSpec
from facevet.pipeline.model import Model
from facevet.pipeline.results import FaceResult, Result
from facevet.pipeline.stream import Sighting
from facevet.report.pages import picture_uri

MANY = 20
"""Past this many files, or faces in a file, a face that passed gets the cheaper maps."""

_SUSPECTS = 6
_SCENE_SIDE, _BRIEF_SCENE_SIDE, _MAP_SIDE, _GRID_SIDE = 560, 320, 256, 1024
_STILL = InputSpec(crop="square", scale=1.8, size=192, colour="rgb", resize="bicubic")


@dataclass(frozen=True)
class Scene:
    """A whole frame, with the box of each face in it by its number."""

    picture: str
    time: float
    width: int
    height: int
    boxes: Mapping[int, Box]


@dataclass(frozen=True)
class Push:
    """An occlusion map in one direction, and the score without its strongest region."""

    picture: str
    score_without: float | None


@dataclass(frozen=True)
class Maps:
    time: float
    score: float
    inputs: Mapping[str, tuple[str, Push, Push]]
    """The crop, then what pushes towards attack and towards bona fide."""
    rollout: str | None
    block_grids: tuple[str, str] | None


@dataclass
class Person:
    face: FaceResult
    suspects: dict[Task, list[int]]
    """Rows of the track, the most suspect first."""
    stills: dict[int, str] = field(default_factory=dict)
    """By row."""
    maps: dict[Task, Maps] = field(default_factory=dict)

    @property
    def shown_rows(self) -> list[int]:
        """The first is the one that stands for the person."""
        rows = dict.fromkeys(row for rows in self.suspects.values() for row in rows)
        return list(rows) or [len(self.face.frames) // 2]


def people_in(result: Result) -> list[Person]:
    """Without pictures so far. An attack's task leads."""
    people = []
    for face in result.faces:
        tasks = sorted(face.tasks.items(), key=lambda item: item[1].verdict != "attack")
        people.append(Person(face, {t: suspect_rows(face, r, _SUSPECTS) for t, r in tasks}))
    return people


def add_pictures(
    file: str, people: list[Person], models: Mapping[Task, Model], brief: bool
) -> Scene | None:
    """Give each person their stills and maps, and return the scene of the most suspect one."""
    wanted: dict[int, dict[int, list[tuple[Person, int]]]] = defaultdict(lambda: defaultdict(list))
    for person in people:
        for row in person.shown_rows:
            wanted[person.face.part][person.face.frames[row]].append((person, row))
    lead = min(people, key=_is_no_attack, default=None)
    side = _BRIEF_SCENE_SIDE if brief else _SCENE_SIDE
    with open_clips(file, checking_threads()) as clips:
        if lead is None:
            return _scene(next(clips[0].frames([len(clips[0].times) // 2])), 0, people, side)
        scene = None
        for part, rows in wanted.items():
            for frame in clips[part].frames(sorted(rows)):
                if (part, frame.index) == (lead.face.part, lead.face.frames[lead.shown_rows[0]]):
                    scene = _scene(frame, part, people, side)
                for person, row in rows.get(frame.index, ()):
                    _add_frame(person, row, frame, models, brief or len(people) > MANY)
    return scene


def _is_no_attack(person: Person) -> bool:
    return all(result.verdict != "attack" for result in person.face.tasks.values())


def _scene(frame: Frame, part: int, people: list[Person], side: int) -> Scene:
    pixels = frame.coarsest(max(frame.width, frame.height, side) / side)
    boxes = {
        number: person.face.boxes[person.face.frames.index(frame.index)]
        for number, person in enumerate(people, 1)
        if person.face.part == part and frame.index in person.face.frames
    }
    return Scene(picture_uri(pixels, side), frame.time, frame.width, frame.height, boxes)


def _add_frame(
    person: Person, row: int, frame: Frame, models: Mapping[Task, Model], brief: bool
) -> None:
    face = face_at(person.face, row)
    person.stills[row] = picture_uri(Sighting(frame, face).crop(_STILL), _STILL.size)
    for task, rows in person.suspects.items():
        if rows[:1] == [row]:
            in_full = not brief or person.face.tasks[task].verdict != "bona_fide"
            explanation = explain_face(models[task], frame, face, FINE if in_full else COARSE)
            person.maps[task] = _maps(explanation, in_full)


def _maps(explanation: Explanation, in_full: bool) -> Maps:
    inputs = {
        name: (
            picture_uri(enlarged(found.crop, _MAP_SIDE), _MAP_SIDE),
            _push(found, "attack"),
            _push(found, "bona_fide"),
        )
        for name, found in explanation.occlusion.items()
    }
    rollout = grids = None
    if attention := explanation.attention:
        rollout = picture_uri(attention.rollout_picture(_MAP_SIDE), _MAP_SIDE)
        if in_full:
            heat, multiplied = attention.heat_grid(), attention.multiplied_grid()
            grids = picture_uri(heat, _GRID_SIDE), picture_uri(multiplied, _GRID_SIDE)
    return Maps(explanation.time, explanation.score, inputs, rollout, grids)


def _push(found: OcclusionMap, towards: Label) -> Push:
    strongest = found.strongest(towards)
    picture = picture_uri(found.picture(towards, _MAP_SIDE), _MAP_SIDE)
    return Push(picture, strongest[1] if strongest else None)
