import shutil
from dataclasses import replace
from itertools import combinations, count, product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.protocols import connect, cut_validation, make_folds, training_fold
from facevet.protocols.groups import group_keys
from tests.support.media import portrait, save, write_video

NUMBERS = count()


def sample(kind="", *subjects, source="a", **fields):
    """An attack of type `kind`, or else bona fide."""
    label = "attack" if kind else "bona_fide"
    people = tuple(f"{source}{subject}" for subject in subjects)
    path = Path(f"{next(NUMBERS)}.jpg")
    return Sample(path, label, source=source, attack_type=kind, subjects=people, **fields)


def people(size=10, source="a", splits=None):
    return [
        sample(kind, person, source=source, split=splits and splits[person % len(splits)])
        for person, kind in product(range(size), ("", "print", "screen"))
    ]


def parts(fold):
    return fold.train, fold.validation, fold.test


def assert_apart(*sides):
    keys = [{key for one in side for key in group_keys(one)} for side in sides]
    assert all(first.isdisjoint(second) for first, second in combinations(keys, 2))


def labels(samples):
    return {one.label for one in samples}


any_samples = st.lists(
    st.builds(
        lambda kind, subjects, recording: sample(kind, *subjects, recording=recording),
        st.sampled_from(["", "", "print", "screen"]),
        st.lists(st.integers(0, 25), max_size=2, unique=True),
        st.sampled_from(["", "", "", "", "r1", "r2", "r3"]),
    ),
    min_size=20,
    max_size=60,
)


def test_a_chain_of_keys_is_one_group():
    assert connect(["ab", "c", "", "bd", "de", "c"]) == [0, 1, 2, 0, 0, 1]


@given(any_samples, st.floats(0, 0.9), st.integers(0, 9))
def test_a_cut_parts_no_group_and_costs_training_no_class(samples, share, seed):
    train, validation = cut_validation(samples, share, seed)
    assert_apart(train, validation)
    assert labels(train) == labels(samples)
    assert (train, validation) == cut_validation(samples, share, seed)


@pytest.mark.parametrize(
    "name", ["holdout", "kfold:2", "identity-disjoint", "leave-one-attack-out"]
)
@given(any_samples)
def test_no_fold_leaks_or_loses_a_sample_uncounted(name, samples):
    try:
        folds = make_folds(name, samples)
    except DataError:
        return
    for fold in folds:
        assert_apart(*parts(fold))
        if not fold.name.startswith("without"):
            assert sum(map(len, parts(fold))) + fold.dropped == len(samples)


def test_each_source_and_class_gives_its_share():
    _, validation = cut_validation(people(20) + people(5, source="b"))
    assert [sum(one.source == source for one in validation) for source in "ab"] == [12, 3]


def test_two_clips_of_a_class_are_parted_and_a_lone_one_trains():
    clips = [sample(kind, recording=f"{kind}{n}") for kind in ("", "print") for n in range(2)]
    assert [len(labels(part)) for part in cut_validation(clips)] == [2, 2]
    assert cut_validation(clips[1:3]) == (clips[1:3], [])


def test_a_cut_by_identity_never_drops_every_swap():
    samples = [sample("", 0), sample("", 1), sample("swap", 0, 1), sample("swap", 1, 0)]
    assert cut_validation(samples) == (samples, [])


def test_loose_pictures_are_held_out_in_runs_and_marked():
    samples = [sample() for _ in range(100)]
    fold = training_fold(samples)
    assert len({samples.index(one) // 10 for one in fold.validation}) == 2
    assert any("Ungrouped" in note for note in fold.notes)


@pytest.mark.parametrize("name", ["official", "subject-disjoint", "cross-dataset"])
def test_test_labels_choose_nothing(name):
    samples = people(splits=["train", "train", "test"]) + people(source="b", splits=["test"])
    other = {"attack": "bona_fide", "bona_fide": "attack"}
    flipped = [replace(s, label=other[s.label]) if s.split == "test" else s for s in samples]
    assert parts(make_folds(name, samples)[0])[:2] == parts(make_folds(name, flipped)[0])[:2]


def test_given_splits_are_kept_and_a_users_overlap_is_not_excused():
    fold = training_fold(people(3, splits=["train", "validation", "test"]))
    assert [{one.split for one in part} for part in parts(fold)] == [
        {"train"},
        {"validation"},
        {"test"},
    ]
    assert not fold.known_overlaps


def test_k_folds_test_every_sample_once():
    samples = people()
    folds = make_folds("K-Fold", samples)
    assert len(folds) == 5
    assert sorted(one.path for fold in folds for one in fold.test) == sorted(
        s.path for s in samples
    )


def test_sources_are_pooled_and_the_target_is_unseen():
    samples = [one for source in "abc" for one in people(source=source)]
    folds = make_folds("leave-one-dataset-out", samples)
    for fold, target in zip(folds, "abc", strict=True):
        others = set("abc") - {target}
        assert [{one.source for one in part} for part in parts(fold)] == [others, others, {target}]
    assert make_folds("cross-dataset", samples) == folds[-1:]


def test_a_held_out_type_is_only_in_the_test_part():
    samples = [*people(), sample("mask", 0), replace(sample("print", 1), attack_type="")]
    folds = make_folds("leave-one-attack-out", samples)
    for fold, held in zip(folds, ("mask", "print", "screen"), strict=True):
        seen = {one.attack_type for one in fold.train + fold.validation if one.label == "attack"}
        assert seen.isdisjoint({held, ""})
        assert {one.attack_type for one in fold.test} == {"", held}
        assert_apart(*parts(fold))


@pytest.mark.parametrize(
    ("name", "samples", "message"),
    [
        ("best", people(), "Choose from: official"),
        ("official", people(), "no test part"),
        ("kfold:1", people(), "2 or more"),
        ("kfold", people(3), "kfold:2"),
        ("holdout:20", people(), "holdout:0.3"),
        ("ocim:2", people(), "no setting"),
        ("holdout", people(1), "no samples left to test"),
        ("holdout", people()[::3], "no attack samples"),
        ("cross-dataset", people(), "at least two"),
        ("leave-one-attack-out", [sample(), sample("print")], "at least two"),
        ("identity-disjoint", [sample(), sample("print")], "no subjects"),
    ],
)
def test_a_protocol_that_does_not_fit_gives_the_remedy(name, samples, message):
    with pytest.raises(DataError, match=message):
        make_folds(name, samples)


def test_each_data_set_trains_once_for_itself_and_for_the_others():
    samples = people(source="a") + people(source="b", splits=["train", "test"])
    within, across = (make_folds(name, samples) for name in ("intra-dataset", "dataset-pairs"))
    assert [fold.name for fold in within + across] == ["a", "b", "a-to-b", "b-to-a"]
    assert [parts(fold)[:2] for fold in across] == [parts(fold)[:2] for fold in within]
    assert across[0].test == within[1].test == [one for one in samples if one.split == "test"]
    assert across[1].test == samples[:30]
    for fold in within + across:
        assert_apart(*parts(fold))


@pytest.mark.parametrize("splits", [None, ["train", "train", "test"]])
def test_a_seen_attack_meets_the_test_part_of_the_unseen_one(splits):
    samples = [*people(splits=splits), sample("mask", 98), sample("mask", 99), sample("mask", 97)]
    seen, unseen = (make_folds(name, samples) for name in ("seen-attack", "leave-one-attack-out"))
    assert [fold.test for fold in seen] == [fold.test for fold in unseen]
    for fold in seen:
        assert {"print", "screen"} <= {one.attack_type for one in fold.train}
        assert_apart(*parts(fold))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", [portrait()] * 2)


def test_a_split_by_frame_tells_a_video_by_its_content(clip, tmp_path):
    video = Path(shutil.copy(clip, tmp_path / "video.jpg"))
    photo = save(tmp_path / "photo.mp4", portrait(), format="JPEG")
    second = Image.fromarray(255 - portrait())
    animation = save(tmp_path / "moving.gif", portrait(), save_all=True, append_images=[second])
    given = [replace(sample(), path=path) for path in (video, photo, animation)]
    [fold] = make_folds("by-frame", [*people(), *given])
    dealt = [one.path for part in parts(fold) for one in part]
    assert [dealt.count(one.path) for one in given] == [3, 1, 3]


@given(st.integers(3, 60), st.sampled_from([0.1, 0.2, 0.3]), st.integers(0, 9))
def test_a_split_by_frame_deals_every_photo_once_and_every_video_to_each_part(
    clip, size, share, seed
):
    photos, video = people(size), replace(sample(), path=clip)
    [fold] = make_folds(f"by-frame:{share}", [*photos, video], seed=seed)
    dealt = [one.path for part in parts(fold) for one in part]
    assert sorted(dealt) == sorted([*(one.path for one in photos), *[video.path] * 3])
    assert len(fold.test) - 1 == pytest.approx(share * len(photos), abs=1.5)
    assert set(fold.frames.deal(size, "clip")) == {"train", "validation", "test"}
    assert any("flatters" in note for note in fold.notes)
