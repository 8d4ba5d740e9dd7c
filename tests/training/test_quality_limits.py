"""A trained model judges faces like those that it learnt from, and none that are far poorer."""

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facevet import Checker
from facevet.cli.app import app
from facevet.core.errors import RecipeError
from facevet.faces.detection import detect_faces
from facevet.faces.quality import Quality
from facevet.recipes.loading import load_recipe
from facevet.training import train
from facevet.training.thresholds import choose_limits
from tests.support.media import save
from tests.support.people import PLAIN, picture, write_manifest

WIDE_RGB = PLAIN | {"inputs.face": {"colour": "rgb", "crop": "box", "scale": 2}}


def tight(pixels):
    x, y, width, height = detect_faces(pixels)[0].box
    return pixels[max(y - 3, 0) : y + height + 3, max(x - 5, 0) : x + width + 5]


POOR = {
    "too_dark": lambda pixels: (pixels * 0.1).astype(np.uint8),
    "too_bright": lambda pixels: np.clip(pixels * 1.8, 0, 255).astype(np.uint8),
    "low_contrast": lambda pixels: (pixels * 0.15 + 150).astype(np.uint8),
    "too_blurred": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 2.5),
    "no_colour": lambda pixels: pixels[..., [1, 1, 1]],
    "face_too_small": lambda pixels: cv2.resize(pixels, (100, 100), interpolation=cv2.INTER_AREA),
    "cropped_too_tightly": tight,
}


def reason_for(model, pixels):
    face = Checker(model=model).check(Image.fromarray(pixels)).liveness
    return face.reason if face.verdict == "undetermined" else None


@pytest.fixture(scope="module")
def model(people, tmp_path_factory):
    return train("lbp", people, tmp_path_factory.mktemp("limits") / "m.onnx", WIDE_RGB).path


@pytest.mark.parametrize("reason", POOR)
def test_an_attack_far_poorer_than_the_training_faces_is_undetermined(model, reason):
    attack = picture(100, "screen")
    assert reason_for(model, attack) is None
    assert reason_for(model, POOR[reason](attack)) == reason


@pytest.mark.parametrize(
    "reason", ["no_colour", "face_too_small", "cropped_too_tightly", "too_dark"]
)
def test_a_model_trained_on_poor_faces_judges_them(rows, tmp_path, reason):
    def poorer(path):
        return save(tmp_path / path.name, POOR[reason](np.asarray(Image.open(path))))

    manifest = write_manifest(
        tmp_path / "data.csv", [row | {"path": poorer(row["path"])} for row in rows]
    )
    trained = train("lbp", manifest, tmp_path / "m.onnx", WIDE_RGB)
    assert reason_for(trained.path, POOR[reason](picture(100))) is None


def test_a_grey_box_needs_neither_colour_nor_surroundings_and_stated_limits_win(people, tmp_path):
    stated = {"quality": {"min_brightness": 0, "min_contrast": 0, "max_noise": None}}
    box = {"inputs.face": {"crop": "box", "scale": 1}}
    trained = train("lbp", people, tmp_path / "m.onnx", PLAIN | box | stated)
    for reason in "no_colour", "cropped_too_tightly", "too_dark":
        assert reason_for(trained.path, POOR[reason](picture(100))) is None
    assert trained.card.quality.max_noise is None
    assert reason_for(trained.path, POOR["too_blurred"](picture(100))) == "too_blurred"


def test_a_printed_recipe_leaves_open_what_it_left_open(tmp_path):
    call = ["recipes", "lbp", "--set", "quality.min_brightness=0"]
    (tmp_path / "mine.yaml").write_text(printed := CliRunner().invoke(app, call).output)
    assert yaml.safe_load(printed)["quality"]["min_contrast"] == "auto"
    limits = choose_limits(load_recipe(load_recipe(tmp_path / "mine.yaml")), [])
    assert (limits.min_brightness, limits.min_contrast) == (0, 10)
    with pytest.raises(RecipeError, match="min_light: unknown key"):
        load_recipe("lbp", {"quality.min_light": "auto"})


RANGES = {"face_pixels": (10, 900), "clipped": (0, 1), "visible": (0, 1), "roll_degrees": (0, 180)}
MEASURES = {
    name: st.floats(*RANGES.get(name, (0, 255))).map(lambda x: round(x, 3))
    for name in Quality._fields
}


@given(st.lists(st.builds(Quality, **MEASURES), min_size=1, max_size=40))
def test_limits_admit_every_face_of_a_small_training_set(faces):
    limits = choose_limits(load_recipe("vit-lora", {"inputs.face.scale": 2}), faces)
    assert {limits.failure(face) for face in faces} == {None}


def test_a_stray_dark_frame_loosens_nothing():
    good = Quality(*[100] * len(Quality._fields))._replace(clipped=0, visible=1)
    limits = choose_limits(load_recipe("lbp"), [good] * 99 + [good._replace(brightness=2)])
    assert limits.min_brightness == 35
