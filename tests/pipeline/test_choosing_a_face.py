"""A caller's box selects one face clearly, or passes nobody."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.core.types import Box, Face
from facevet.faces.tracking import face_in
from tests.support.media import as_attack, head, moving, scene

IN_RGB = {"colour_order": "rgb"}
# Read as x, y, width and height, the attack's corners hold the live neighbour too.
PICTURE = scene((as_attack(head(60)), 200, 150), (head(130), 320, 200), size=(640, 480))


@pytest.fixture(scope="module")
def attack_box(checker):
    return checker.check(PICTURE, **IN_RGB).faces[1].box


@pytest.mark.parametrize("frames", [PICTURE, moving([PICTURE] * 4)], ids=["photo", "burst"])
def test_unnamed_corners_pass_nobody_and_the_cause_is_named(checker, attack_box, frames):
    x, y, width, height = attack_box
    result = checker.check(frames, face=(x, y, x + width, y + height), **IN_RGB)
    assert (result.verdict, result.liveness.reason) == ("undetermined", "box_of_corners")
    assert "two corners" in result.summary
    assert "x1=" in result.liveness.hint


def test_a_box_around_two_faces_passes_nobody(checker):
    result = checker.check(PICTURE, face=(0, 0, 640, 480), **IN_RGB)
    assert (result.verdict, result.liveness.reason) == ("undetermined", "box_unclear")


def test_every_named_form_of_a_box_selects_its_face(checker, attack_box):
    x, y, w, h = attack_box
    facial_area = {"x": x, "y": y, "w": w, "h": h, "left_eye": None}
    forms = [
        facial_area,
        {"facial_area": facial_area, "confidence": 1},
        json.dumps(facial_area),
        {"left": x, "top": y, "right": x + w, "bottom": y + h},
        f"x1={x}, y1={y}, X2={x + w}, Y2={y + h}",
        f"[{x}, {y}, {w}, {h}]",
    ]
    assert {checker.check(PICTURE, face=form, **IN_RGB).verdict for form in forms} == {"attack"}


boxes = st.builds(Box, *[st.integers(0, 500)] * 2, *[st.integers(40, 300)] * 2)


@given(st.lists(boxes, min_size=2, max_size=5, unique=True))
def test_the_corners_of_one_face_never_select_another(found):
    x, y, width, height = found[0]
    chosen = face_in(Box(x, y, x + width, y + height), list(map(Face, found)))
    assert isinstance(chosen, str) or chosen.box == found[0]
