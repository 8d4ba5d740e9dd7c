from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.audit import copies, group_copies, refuse_leaks
from facevet.audit.copies import Matcher
from facevet.core.errors import DataError
from facevet.media.likeness import Signature, descriptor, is_copy, thumbnail
from facevet.protocols import cut_validation, group_ids, is_ungrouped
from tests.audit.scenes import COPIES, NEAR_COPIES, photos, sample, scene
from tests.support.media import save, write_video


@pytest.fixture
def splits(tmp_path):
    return {"train": photos(tmp_path, range(4)), "test": photos(tmp_path, range(4, 7))}


def test_unrelated_splits_pass(splits):
    assert refuse_leaks(splits) == []


def test_a_shared_file_is_refused_with_both_rows(splits):
    splits["train"][1] = replace(splits["train"][1], row=3)
    splits["test"].append(replace(splits["train"][1], row=12))
    message = r"'1.jpg' \(data, row 12, test\) is also '1.jpg' \(data, row 3, train\)"
    with pytest.raises(DataError, match=message):
        refuse_leaks(splits)


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_refused(splits, tmp_path, kind):
    splits["test"].append(sample(COPIES[kind](tmp_path / "2.jpg", tmp_path / "new.jpg")))
    with pytest.raises(DataError, match=r"'new.jpg'.* is a copy of '2.jpg'"):
        refuse_leaks(splits)


@pytest.mark.parametrize("kind", NEAR_COPIES)
def test_a_near_copy_is_noted(splits, tmp_path, kind):
    splits["test"].append(sample(NEAR_COPIES[kind](tmp_path / "2.jpg", tmp_path / "new.jpg")))
    assert refuse_leaks(splits) == ["Overlap: test has 1 file with a near copy in train."]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [("subject", {"subjects": ("data::ann",)}), ("recording", {"recording": "data::ann"})],
)
def test_a_shared_name_passes_only_as_a_known_overlap(splits, tmp_path, kind, fields):
    for part in splits.values():
        part[-1] = replace(part[-1], **fields)
    with pytest.raises(DataError, match=f"{kind} 'ann': '3.jpg'.*'6.jpg'"):
        refuse_leaks(splits)
    assert refuse_leaks(splits, {kind}) == [f"Overlap: train and test share 1 {kind}."]
    splits["test"].append(sample(COPIES["renamed"](tmp_path / "0.jpg", tmp_path / "new.jpg")))
    with pytest.raises(DataError, match="is a copy"):
        refuse_leaks(splits, {kind})


def test_a_recompressed_and_resized_video_is_refused(tmp_path):
    def clip(name, seed, size=(320, 240), **options):
        frames = [np.roll(scene(seed, *size), step * size[0] // 80, axis=1) for step in range(10)]
        return sample(write_video(tmp_path / name, frames, **options))

    train = [clip("a.mp4", 0), clip("b.mp4", 1)]
    assert refuse_leaks({"train": train, "test": [clip("c.mp4", 2)]}) == []
    with pytest.raises(DataError, match=r"'d.avi'.* is a copy of 'b.mp4'"):
        refuse_leaks({"train": train, "test": [clip("d.avi", 1, (160, 120), codec="mpeg4")]})


def test_blank_dark_and_unreadable_files_are_no_copies(tmp_path):
    def part(seed):
        (tmp_path / f"empty{seed}.jpg").touch()
        blank = save(tmp_path / f"blank{seed}.png", np.full((64, 64, 3), seed, np.uint8))
        dark = save(tmp_path / f"dark{seed}.png", scene(seed) // 16)
        absent = tmp_path / f"absent{seed}.jpg"
        return [sample(path) for path in (tmp_path / f"empty{seed}.jpg", blank, dark, absent)]

    assert refuse_leaks({"train": part(1), "test": part(2)}) == []


def test_a_second_run_decodes_nothing(splits, monkeypatch):
    refuse_leaks(splits)
    monkeypatch.delattr(copies, "signature_of")
    assert refuse_leaks(splits) == []


def test_grouped_copies_stay_on_one_side_of_any_cut(tmp_path):
    samples = photos(tmp_path, range(10))
    makers = [*COPIES.values(), *NEAR_COPIES.values()]
    samples += [
        sample(make(tmp_path / f"{n}.jpg", tmp_path / f"c{n}.jpg")) for n, make in enumerate(makers)
    ]
    grouped = group_copies(samples)
    assert group_ids(grouped) == [*range(10), *range(len(makers))]
    assert is_ungrouped(grouped)
    by_name = {one.name: one for one in samples}
    for seed in range(3):
        train, held = (
            [by_name[one.name] for one in part] for part in cut_validation(grouped, 0.3, seed)
        )
        assert held
        assert refuse_leaks({"train": train, "validation": held}) == []


def signature(pixels, name):
    return Signature(name, thumbnail(pixels)[None], 640, 480)


def test_a_crowd_of_still_frames_hides_no_copy(monkeypatch, tmp_path):
    """Each frame's nearest neighbours are all in its own run."""
    base = signature(scene(0) // 2 + 20, "").thumbnails
    frames = []
    for number in range(60):
        cells = base.copy()
        cells[0, :16] += number // 30
        cells[0, number % 30, 5] += 1
        frames.append(Signature(str(number), cells, 640, 480))
    monkeypatch.setattr(copies, "read_signatures", lambda _: frames)
    grouped = group_copies([sample(tmp_path / str(number)) for number in range(60)])
    assert set(group_ids(grouped)) == {0}


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=2, max_size=14))
def test_the_index_finds_what_comparing_all_pairs_finds(pictures):
    files = [signature(scene(seed) // 2 + lift, f"{seed} {lift}") for seed, lift in pictures]
    ours, theirs = range(0, len(files), 2), range(1, len(files), 2)
    expected = [i for i in ours if any(is_copy(files[i], files[j]) for j in theirs)]
    assert list(Matcher(files).matches(ours, theirs, is_copy)) == expected


@given(st.integers(0, 99), st.integers(0, 99), st.floats(0, 1))
def test_descriptors_never_overstate_a_difference(first, second, mix):
    blend = (mix * scene(first) + (1 - mix) * scene(second)).astype(np.uint8)
    a, b = signature(scene(first), "a"), signature(blend, "b")
    x, y = ((one.thumbnails - one.thumbnails.mean()) / one.thumbnails.std() for one in (a, b))
    assert np.linalg.norm(descriptor(a) - descriptor(b)) <= (x - y).std() + 1e-9
