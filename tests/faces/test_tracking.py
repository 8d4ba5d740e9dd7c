import numpy as np

from facevet.core.types import Box, Face
from facevet.faces.tracking import tracker_for

GREY = np.full((24, 24, 3), 128, np.uint8)


def face(x, width=100):
    return Face(Box(x, 50, width, width))


def followed(choice, *frames):
    """For each frame, the x of each track's face."""
    tracker = tracker_for(choice)
    tracks = (tracker.follow(faces, step / 2, lambda _: GREY) for step, faces in enumerate(frames))
    return [{track: face.box.x for track, face in faces.items()} for faces in tracks]


def test_people_keep_their_tracks_as_they_move_vanish_and_return():
    frames = [face(0), face(400)], [face(380), face(60)], [face(360)], [face(120), face(900)]
    assert followed(None, *frames) == [{0: 0, 1: 400}, {0: 60, 1: 380}, {1: 360}, {0: 120, 2: 900}]


def test_largest_stays_with_one_of_two_equals_but_yields_to_a_larger():
    frames = [face(0, 102), face(400)], [face(400, 104), face(0)], [], [face(400, 160), face(0)]
    assert followed("largest", *frames) == [{0: 0}, {0: 0}, {}, {0: 400}]


def test_a_box_picks_its_face_and_follows_it_out_of_the_box():
    frames = [face(0, 200)], [face(0, 200), face(600)], [face(0, 200), face(720)], [face(0, 200)]
    assert followed(Box(590, 40, 120, 120), *frames) == [{}, {0: 600}, {0: 720}, {}]


def test_a_speck_inside_the_box_is_not_its_face():
    assert followed(Box(0, 0, 400, 400), [face(100, 30)]) == [{}]
