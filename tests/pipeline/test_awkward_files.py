"""No verdict depends on how a picture was framed, or on where in a clip the attack lies."""

import io
import runpy

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from facevet import Checker
from tests.support import shared
from tests.support.media import as_attack, head, moving, portrait, scene
from tests.support.models import write_model

LIVE = scene((head(), 60, 20))
ATTACK = as_attack(LIVE)
IN_RGB = {"colour_order": "rgb"}
PHOTO = Image.fromarray(portrait()[:300, 60:400])


def pasted(canvas, *places):
    for place in places:
        canvas.paste(PHOTO, place)
    return canvas


def captioned():
    picture = ImageOps.expand(PHOTO, (0, 0, 0, 50), "navy")
    ImageDraw.Draw(picture).text((10, 312), "A caption under the picture", "white", font_size=24)
    return picture


FRAMED = {
    "bars": ImageOps.expand(PHOTO, (170, 0), "black"),
    "border and bars": ImageOps.expand(ImageOps.expand(PHOTO, 15, "white"), (0, 90), "black"),
    "caption": captioned(),
    "blurred fill": pasted(PHOTO.resize((800, 300)).filter(ImageFilter.GaussianBlur(30)), (230, 0)),
    "slide": pasted(Image.new("RGB", (900, 600), "whitesmoke"), (540, 280)),
    "grid": pasted(Image.new("RGB", (710, 320), "#1a1a1a"), (10, 10), (360, 10)),
    "side by side": pasted(Image.new("RGB", (680, 300)), (0, 0), (340, 0)),
}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Its crop is as wide as the picture allows, so any frame in it would move the score."""
    inputs = {"face": {"crop": "frame", "size": 32, "colour": "rgb", "resize": "area"}}
    return Checker("liveness", write_model(tmp_path_factory.mktemp("wide") / "m", inputs=inputs))


def jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()


@pytest.mark.parametrize("kind", FRAMED)
def test_a_drawn_frame_is_no_part_of_the_picture(wide, kind):
    [plain] = wide.check(jpeg(PHOTO)).faces
    faces = wide.check(jpeg(FRAMED[kind])).faces
    assert faces
    for face in faces:
        assert face.quality.context == pytest.approx(plain.quality.context, rel=0.12)
        assert np.log(face.liveness.score) == pytest.approx(np.log(plain.liveness.score), abs=0.3)


def test_bars_do_not_make_up_for_a_tight_crop(tmp_path):
    checker = Checker("liveness", write_model(tmp_path / "m", quality={"min_context": 1.6}))
    padded = ImageOps.expand(PHOTO.crop((100, 50, 235, 190)), 150, "black")
    assert checker.check(padded).liveness.reason == "cropped_too_tightly"


def test_a_bezel_that_a_camera_saw_stays_in_the_picture(wide):
    held = ImageOps.expand(ImageOps.expand(PHOTO, 20, "black"), 100, "tan")
    seen = held.rotate(1.5, Image.Resampling.BICUBIC).crop((20, 20, 560, 520))
    [face] = wide.check(jpeg(seen.filter(ImageFilter.GaussianBlur(0.8)))).faces
    assert face.quality.context * np.sqrt(face.box.area) == pytest.approx(500, abs=1)


def test_a_poster_on_the_wall_is_no_attack_and_no_pass(checker):
    room = scene((head(150), 0, 0), (as_attack(head(50)), 420, 40), size=(560, 400))
    result = checker.check(room, **IN_RGB)
    assert (result.verdict, result.liveness.reason) == ("undetermined", "picture_in_view")
    assert checker.check(room, face="largest", **IN_RGB).verdict == "bona_fide"


@pytest.mark.parametrize(
    "pattern", ["." * 40 + "xx", "xx" + "." * 40, ".....xx." * 4, "..x....." * 3, "....x...."]
)
@pytest.mark.parametrize("face", [None, "largest"])
def test_sure_attack_frames_never_pass(checker, pattern, face):
    frames = moving([ATTACK if mark == "x" else LIVE for mark in pattern])
    result = checker.check(frames, fps=2, face=face, **IN_RGB)
    assert result.verdict == "attack" or result.liveness.reason == "suspect_frames"
    assert result.liveness.flagged[0][0] == pattern.index("x") / 2


def test_one_picture_repeated_is_a_frozen_video(checker):
    assert checker.check([LIVE] * 12, **IN_RGB).liveness.reason == "frozen"
    assert checker.check([ATTACK] * 12, **IN_RGB).verdict == "attack"
    assert checker.check(moving([LIVE] * 12), **IN_RGB).verdict == "bona_fide"


def test_the_only_face_on_screen_is_no_bystander(checker):
    near, far = (scene((head(width), 60, 20), size=(400, 360)) for width in (140, 30))
    result = checker.check(moving([near] * 4 + [far] * 4), **IN_RGB)
    assert (result.verdict, result.liveness.reason) == ("undetermined", "face_too_small")


def test_a_cut_starts_a_new_track(checker):
    other = head()[:, ::-1].copy()
    other[:, :50] = other[:, -50:] = other[:30] = 0
    result = checker.check(moving([LIVE] * 4 + [scene((other, 60, 20))] * 4), **IN_RGB)
    assert sorted(face.frames for face in result.faces) == [(0, 1, 2, 3), (4, 5, 6, 7)]


def test_people_who_cross_keep_their_tracks(checker):
    live, fake = head(70), as_attack(head(70))
    frames = [scene((live, x, 10), (fake, 480 - x, 30), size=(640, 200)) for x in range(0, 481, 48)]
    result = checker.check(frames, fps=2, **IN_RGB)
    moves = {face.verdict: face.boxes[-1].x - face.boxes[0].x for face in result.faces}
    assert len(result.faces) == 2
    assert moves == pytest.approx({"bona_fide": 480, "attack": -480}, abs=10)


def test_every_page_is_judged(checker):
    first, second = map(Image.fromarray, (LIVE, ATTACK))
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[second])
    result = checker.check(file.getvalue())
    assert (result.verdict, result.media.parts) == ("attack", 2)
    assert result.faces[result.deciding_face].part == 1
    assert "in part 2 of the file" in result.summary


def test_the_bundled_models_judge_real_awkward_photos_rightly(tmp_path):
    maker = runpy.run_path(str(shared("cases/make_cases.py")))
    checker = Checker("liveness")
    verdicts = {
        case: checker.check(tmp_path / case.file).verdict
        for case in maker["photos"](tmp_path, maker["Media"]())
    }
    assert not {c.file: found for c, found in verdicts.items() if found not in c.right.split("|")}
