import cv2
import numpy as np
import pytest
import torch

from facevet.learning.deep.augmentation import augment, blur, mix, shift_temperature
from facevet.learning.deep.settings import Augmentation
from tests.deep.support import pictures


def only(**chances):
    torch.manual_seed(0)
    return Augmentation(**{"colour": 0, "blur": 0, "flip": 0} | chances)


@pytest.mark.parametrize(("part", "chance"), [("colour", 0.75), ("blur", 0.5), ("flip", 0.5)])
def test_each_change_hits_its_default_share_of_pictures(part, chance):
    faces = torch.tensor(pictures(1000, 8))
    changed = augment(faces, only(**{part: getattr(Augmentation(), part)})) != faces
    assert changed.flatten(1).any(1).float().mean() == pytest.approx(chance, abs=0.05)


def test_a_zoom_shows_at_least_two_thirds_of_each_side_and_nothing_beyond():
    ramp = torch.linspace(0, 255, 64)[None, None, :, None].expand(200, 64, 64, 3)
    zoomed = augment(ramp, only(zoom=1))[:, 0, :, 0]
    shown = (zoomed[:, -1] - zoomed[:, 0]) / 255
    assert 0.64 < shown.min() < 0.7 < 0.95 < shown.max() <= 1
    assert (zoomed.diff() > 0).all()


def test_mixing_treats_all_inputs_of_a_row_alike_and_keeps_most_of_each():
    torch.manual_seed(0)
    rows = torch.tensor([0, 0, 200, 200] * 250, dtype=torch.uint8).view(-1, 1, 1, 1)
    mixed = mix({"near": rows, "far": rows.expand(-1, 2, 2, 3)}, 0.3)
    changes = (mixed["near"] - rows).abs()
    assert (mixed["far"] == mixed["near"]).all()
    assert (changes > 0).float().mean() == pytest.approx(0.3, abs=0.05)
    assert 90 < changes.max() <= 100


def test_a_flip_is_left_to_right():
    faces = pictures(2)
    np.testing.assert_array_equal(augment(torch.tensor(faces), only(flip=1)), faces[:, :, ::-1])


def test_blur_is_opencvs_gaussian_with_each_pictures_own_sigma():
    faces, sigmas = pictures(2, 48), [1.0, 3.0]
    blurred = blur(torch.tensor(faces), torch.tensor(sigmas)[:, None, None])
    for face, sigma, ours in zip(faces, sigmas, blurred, strict=True):
        theirs = cv2.GaussianBlur(face.astype(np.float32), (0, 0), sigma)
        np.testing.assert_allclose(ours[12:-12, 12:-12], theirs[12:-12, 12:-12], atol=0.01)


def test_blur_draws_no_dark_border():
    np.testing.assert_allclose(augment(torch.full((3, 16, 16, 3), 200), only(blur=1)), 200, 1e-5)


def test_temperature_follows_the_two_curves():
    greys = torch.tensor([0.0, 64, 128, 192, 256])[None, :, None].expand(2, 5, 3)
    warm, cool = shift_temperature(greys, torch.tensor([1, -0.5])[:, None, None]).mT.tolist()
    assert warm == [[0, 70, 140, 210, 256], [0, 64, 128, 192, 256], [0, 30, 80, 120, 192]]
    assert cool == [[0, 47, 104, 156, 224], [0, 64, 128, 192, 256], [0, 67, 134, 201, 256]]


def test_jitter_keeps_the_range_and_the_order_of_levels():
    ramp = torch.arange(256, dtype=torch.uint8).view(1, 16, 16, 1).expand(500, 16, 16, 3)
    jittered = augment(ramp, only(colour=1)).flatten(1, 2)
    assert 0 <= jittered.min() <= jittered.max() <= 255
    assert (jittered.diff(dim=1) >= -1e-3).all()
    middle_green = jittered[:, 128, 1]
    assert middle_green.min() < 40 and middle_green.max() > 230
