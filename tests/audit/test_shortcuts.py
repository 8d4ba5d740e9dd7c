from pathlib import Path

import numpy as np
import pytest

from facevet.audit.copies import read_signature
from facevet.audit.shortcuts import find_shortcuts
from facevet.media.likeness import Signature
from tests.audit.scenes import sample, scene
from tests.support.media import save, write_video


def stored(width=640, height=480, **fields):
    return Signature(width=width, height=height, **{"codec": "jpeg"} | fields)


def certain_shortcuts(bona_fide, attacks, frames=1):
    samples, signatures = [], []
    for label, recordings in (("bona_fide", bona_fide), ("attack", attacks)):
        for number, signature in enumerate(recordings):
            name = f"{label}{number}"
            samples += [sample(Path(f"{name}-{i}"), label, recording=name) for i in range(frames)]
            signatures += [signature] * frames
    return [one.summary for one, certain in find_shortcuts(samples, signatures, "it") if certain]


@pytest.mark.parametrize(
    ("name", "bona_fide", "attack"),
    [
        ("size", stored(), stored(320, 240)),
        ("codec", stored(codec="h264"), stored(codec="mpeg4")),
        ("frame rate", stored(frame_rate=30), stored(frame_rate=29.97)),
        ("JPEG quality", stored(jpeg_quality=95), stored(jpeg_quality=75)),
    ],
)
def test_each_property_is_found_unless_both_labels_have_the_same_mix(name, bona_fide, attack):
    assert certain_shortcuts([bona_fide] * 6, [attack] * 6) == [
        f"In it, {name} alone predicts the label with a balanced accuracy of 100%."
    ]
    assert not certain_shortcuts([bona_fide, attack] * 6, [bona_fide, attack] * 60)
    assert not certain_shortcuts([bona_fide] * 2, [attack] * 2)
    assert not certain_shortcuts([bona_fide, attack] * 6, [])


def squares(sides):
    return [stored(side, side) for side in sides]


def test_sizes_that_never_repeat_or_that_interleave_are_found():
    assert certain_shortcuts(squares(range(200, 220)), squares(range(212, 232)))
    assert certain_shortcuts(squares([100, 300, 500] * 6), squares([200, 400, 600] * 6))


def test_a_rare_label_is_not_hidden_by_a_common_one():
    assert certain_shortcuts(squares([100] * 6), squares([200] * 500 + [100] * 20))


def test_the_frames_of_a_recording_count_once():
    assert not certain_shortcuts(squares([100, 110, 120]), squares([130, 140, 150]), frames=50)


def test_one_size_for_each_label_is_a_shortcut_however_few_the_recordings():
    assert certain_shortcuts(squares([100]), squares([200]), frames=50)


def test_small_clean_sets_pass():
    generator = np.random.default_rng(0)
    sets = [generator.integers(100, 106, (2, count)).tolist() for count in (3, 5, 8, 12, 20) * 8]
    assert sum(bool(certain_shortcuts(*map(squares, sides))) for sides in sets) <= 1


def test_how_a_file_was_stored_is_read_from_its_content(tmp_path):
    def facts(path):
        one = read_signature(sample(path))
        return one.width, one.height, one.codec, one.frame_rate, one.jpeg_quality

    for quality in (5, 50, 76, 100):
        path = save(tmp_path / "a.png", scene(0), format="JPEG", quality=quality)
        assert facts(path) == (320, 240, "jpeg", 0, quality)
    assert facts(save(tmp_path / "b.png", scene(0))) == (320, 240, "png", 0, 0)
    for count in (2, 7):
        video = write_video(tmp_path / "c.mp4", [scene(0)] * count, fps=25)
        assert facts(video) == (320, 240, "h264", 25, 0)
