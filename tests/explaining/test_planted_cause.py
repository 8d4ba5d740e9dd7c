"""Really trained models, for which an attack is a green mark anywhere beside the face."""

import numpy as np
import pytest
from PIL import Image

from facevet import check
from facevet.core.types import Face
from facevet.explaining import explain
from facevet.pipeline.crops import crop_region
from facevet.training import train
from tests.support.backbones import tiny_vit
from tests.support.media import head, save
from tests.support.people import PLAIN, SIDE, room

MARK = 24
CORNERS = [(28, 28), (108, 28), (28, 108), (108, 108)]
CROP = {"inputs.face.crop": "square", "inputs.face.scale": 2.8, "validation.share": 0}
VIT = {
    "inputs.face.size": 32,
    "inputs.face.resize": "area",
    "learner.epochs": 8,
    "learner.batch_size": 8,
    "learner.learning_rate": 0.01,
    "learner.projections": ["q", "k", "v"],
    "learner.keep": "last",
    "learner.augmentation": {"colour": 0, "blur": 0, "flip": 0},
}


def photo(path, seed, mark_at=None):
    pixels = room(np.random.default_rng(seed)) // 4 + 96
    face = head(40)
    # With a hard edge, the head would be taken for a picture on a slide.
    ramp = np.minimum(np.minimum(np.arange(len(face)), np.arange(len(face))[::-1]) / 8, 1)
    opacity, behind = np.outer(ramp, ramp)[..., None], pixels[37:, 37:][: len(face), : len(face)]
    behind[:] = opacity * face + (1 - opacity) * behind
    if mark_at:
        x, y = mark_at
        pixels[y : y + MARK, x : x + MARK] = 0
        pixels[y : y + MARK, x : x + MARK, 1] = np.resize([255, 255, 255, 90, 90, 90], MARK)
    return save(path, pixels)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marks")
    for seed in range(16):
        photo(folder / "bona_fide" / f"{seed}.png", seed)
        photo(folder / "attack" / f"{seed}.png", 100 + seed, CORNERS[seed % 4])
    return folder


@pytest.fixture(scope="module")
def vit(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vit")
    backbone = {"learner.backbone": str(tiny_vit(folder / "backbone"))}
    return train("vit-lora", data, folder / "vit.onnx", CROP | VIT | backbone)


@pytest.fixture(scope="module")
def lbp(data, tmp_path_factory):
    return train("lbp", data, tmp_path_factory.mktemp("lbp") / "lbp.onnx", PLAIN | CROP)


def explained(trained, folder, corner):
    """The explanation of a new photo, and the mark's middle as shares of the crop."""
    path = photo(folder / "marked.png", 999, corner)
    explanation = explain(path, model=trained.path)
    assert explanation.score == check(path, "liveness", trained.path).liveness.score > 0.5
    region = crop_region((SIDE, SIDE), Face(explanation.box), trained.card.inputs["face"])
    return explanation, (np.add(corner, MARK / 2) - region[:2]) / region.width


def lightest(picture):
    """As shares of the side. The white outline is too thin to survive the reduction."""
    grey = np.asarray(Image.fromarray(picture).convert("L").resize((16, 16), Image.Resampling.BOX))
    return (np.array(np.unravel_index(grey.argmax(), grey.shape))[::-1] + 0.5) / 16


@pytest.mark.parametrize("corner", CORNERS)
@pytest.mark.parametrize("method", ["vit", "lbp"])
def test_occlusion_points_at_the_mark(method, corner, request, tmp_path):
    explanation, mark = explained(request.getfixturevalue(method), tmp_path, corner)
    found = explanation.occlusion["face"]
    region, score_without = found.strongest("attack")
    assert np.divide(region.centre, len(found.crop)) == pytest.approx(mark, abs=0.15)
    assert score_without < explanation.score
    if explanation.score - score_without > 0.15:
        assert lightest(found.picture("attack")) == pytest.approx(mark, abs=0.2)
    else:
        assert found.picture("attack").max() < 170
    assert (explanation.attention is None) == (method == "lbp")


@pytest.mark.parametrize("corner", CORNERS)
def test_rollout_points_at_the_mark(vit, corner, tmp_path):
    explanation, mark = explained(vit, tmp_path, corner)
    assert explanation.attention.blocks.shape == (2, 4, 4)
    assert lightest(explanation.attention.rollout_picture()) == pytest.approx(mark, abs=0.25)


def test_training_a_vit_draws_its_attention_on_each_class(vit, lbp):
    live, attack = (Image.open(vit.folder / f"attention-{c}.png") for c in ("bona-fide", "attack"))
    green = [np.all(np.asarray(s)[:128, :128, ::2] < 30, axis=-1).mean() for s in (live, attack)]
    assert green[1] > green[0] + 0.01
    assert not list(lbp.folder.glob("attention*"))
