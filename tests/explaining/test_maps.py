import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facevet.core.errors import FacevetError, MediaError
from facevet.explaining import AttentionMaps, OcclusionMap, explain
from facevet.explaining.occlusion import occlusion_map
from facevet.pipeline.card import AttentionLayout
from tests.support.media import as_attack, head, save, scene, write_video
from tests.support.models import write_model

CROP = np.full((16, 16, 3), 200, np.uint8)


def random_attention(seed, blocks, tokens):
    return np.random.default_rng(seed).dirichlet(np.ones(tokens), (blocks, tokens))


@given(st.integers(0, 99), st.integers(1, 4), st.integers(1, 4), st.integers(1, 5))
def test_attention_follows_its_definition(seed, blocks, grid, leading):
    attention = random_attention(seed, blocks, leading + grid**2)
    layout = AttentionLayout(input="face", grid=grid, leading_tokens=leading)
    maps = AttentionMaps.of(CROP, attention, layout)

    def patches(matrix):
        return matrix[0, leading:].reshape(grid, grid) / matrix[0, leading:].max()

    product = identity = np.eye(leading + grid**2)
    for block, found in zip(attention, maps.blocks, strict=True):
        assert found == pytest.approx(patches((block + identity) / 2))
        product = (block + identity) / 2 @ product
    assert maps.rollout == pytest.approx(patches(product))


def test_twelve_blocks_fill_three_rows_of_four_in_order():
    attention = np.zeros((12, 5, 5))
    attention[:, :, 0] = 1
    attention[6, 0] = 0, 0, 1, 0, 0
    maps = AttentionMaps.of(CROP, attention, AttentionLayout(input="face", grid=2))
    for grid in maps.heat_grid(), maps.multiplied_grid():
        down, across = grid.shape[0] // 3, grid.shape[1] // 4
        top_right_patches = grid[10::down, 110::across].mean(axis=-1)
        assert np.argwhere(top_right_patches > 100).tolist() == [[1, 2]]
    assert maps.multiplied_grid()[down + 10, 2 * across + 110].tolist() == [200, 200, 200]


@given(st.integers(8, 90), st.booleans(), st.floats(0, 0.99), st.floats(0, 0.99))
def test_the_covers_reach_every_pixel_at_a_bounded_cost(side, grey, across, down):
    crop = np.zeros((side, side) if grey else (side, side, 3), np.uint8)
    x, y = int(across * side), int(down * side)
    crop[y, x] = 255
    calls = []

    def score(covered):
        calls.append(covered.shape)
        return 0.1 + 0.8 * covered[y, x].mean() / 255

    found = occlusion_map(score, crop)
    region, score_without = found.strongest("attack")
    assert region.x - 1 <= x <= region.x + region.width
    assert region.y - 1 <= y <= region.y + region.height
    assert score_without < 0.15
    assert found.strongest("bona_fide") is None
    assert calls == [crop.shape] * 50


def test_a_model_that_small_covers_do_not_move_gets_large_ones():
    crop = np.zeros((32, 32), np.uint8)
    crop[:14, 18:] = 255
    found = occlusion_map(lambda covered: float(covered.max() > 200), crop)
    assert found.strongest() == ((16, 0, 16, 16), 0)


def test_rounding_noise_is_not_drawn_as_a_cause():
    rng = np.random.default_rng(0)
    found = occlusion_map(lambda _: 0.5 + rng.normal(0, 1e-4), CROP)
    assert found.strongest() is None
    assert np.ptp(found.picture().mean(axis=-1)) < 5


@pytest.mark.parametrize(("score", "covered"), [(0.993, 0.995), (0.99999, 0.999)])
def test_a_trifling_change_stays_dark(score, covered):
    scores = np.full((7, 7), score)
    scores[3, 3] = covered
    found = OcclusionMap(CROP, score, scores)
    assert not found.locates_an_attack
    for towards in "attack", "bona_fide":
        assert np.ptp(found.picture(towards).mean(axis=-1)) < 5


def test_a_map_that_is_lit_all_over_locates_nothing():
    scores = np.full((7, 7), 0.2)
    assert not OcclusionMap(CROP, 0.9, scores).locates_an_attack
    scores[2:] = 0.9
    assert OcclusionMap(CROP, 0.9, scores).locates_an_attack


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "model.onnx")


def test_a_video_is_explained_at_its_suspect_person_and_moment(model, tmp_path):
    small = head(50)
    frames = [
        scene((head(70), 0, 20), (as_attack(small) if 8 <= i < 12 else small, 200, 40))
        for i in range(16)
    ]
    content = write_video(tmp_path / "clip.mp4", frames, fps=2).read_bytes()
    explanation = explain(content, model=model, face=None)
    assert 4 <= explanation.time < 6
    assert explanation.box.x > 200
    assert explain(content, model=model).score < 0.4


def test_what_cannot_be_explained_says_why(model, tmp_path):
    with pytest.raises(FacevetError, match="no face found"):
        explain(save(tmp_path / "wall.png", scene()), model=model)
    with pytest.raises(MediaError, match="empty"):
        explain(b"", model=model)
    with pytest.raises(FacevetError, match="path or the bytes"):
        explain(Image.fromarray(scene()), model=model)
