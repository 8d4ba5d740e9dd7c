import numpy as np
import pytest

from facevet.core.errors import DataError
from facevet.datasets import manifest_row, read_dataset, read_datasets
from facevet.protocols import group_ids, is_ungrouped
from tests.support.media import write_video
from tests.support.trees import touch


def column(root, names, name):
    return {s.name: manifest_row(s)[name] for s in read_dataset(touch(root, names))}


@pytest.mark.parametrize(
    ("real", "fake"),
    [
        ("bona_fide", "attack"),
        ("Real", "FAKE"),
        ("live", "spoof"),
        ("Bona Fide", "attacks"),
        ("real_faces", "training_fake"),
        ("live", "not-live"),
        ("genuine", "replay"),
        ("0_real", "1_fake"),
        ("deepfake/real", "deepfake/fake"),
    ],
)
def test_everyday_names(tmp_path, real, fake):
    expected = {f"{real}/a.jpg": "bona_fide", f"{fake}/b.JPG": "attack"}
    assert column(tmp_path, expected, "label") == expected


@pytest.mark.parametrize("folder", ["cats", "1", "not_real", "anti_spoof", "fake_or_real"])
def test_an_unknown_name_is_refused_with_the_known_ones(tmp_path, folder):
    with pytest.raises(DataError, match=f"'{folder}'.*bona_fide/ and attack/"):
        read_dataset(touch(tmp_path, ["real/a.jpg", f"{folder}/b.jpg"]))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["real/notes.txt"], "no photos or videos"),
        (["a.jpg"], "no class folders"),
        (["a.jpg", "labels.csv"], r"labels\.csv"),
        (["real/a.jpg", "fake/b.jpg", "fake/real/c.jpg"], "both classes"),
    ],
)
def test_unusable_folders(tmp_path, names, message):
    with pytest.raises(DataError, match=message):
        read_dataset(touch(tmp_path, names))


def test_one_class_is_read_in_natural_order_without_clutter(tmp_path):
    clutter = ["real/._1.jpg", "real/Thumbs.db", "__MACOSX/real/1.jpg", "m.outputs/roc.png"]
    samples = read_dataset(touch(tmp_path, ["real/10.jpg", "real/9.jpg", *clutter]))
    assert [sample.name for sample in samples] == ["real/9.jpg", "real/10.jpg"]
    assert is_ungrouped(samples)


def test_each_subfolder_and_each_video_is_a_group(tmp_path):
    groups = {
        "attack/a.mp4": 0,
        "attack/Ann/1.jpg": 1,
        "attack/print/1.jpg": 2,
        "attack/print/2.jpg": 2,
        "attack/print/a.mp4": 3,
        "live/a.mp4": 4,
        "live/ann/b.mp4": 1,
        "live/bob/day/1.jpg": 5,
        "live/bob/night/1.jpg": 5,
    }
    samples = read_dataset(touch(tmp_path, groups))
    assert dict(zip((s.name for s in samples), group_ids(samples), strict=True)) == groups
    assert not is_ungrouped(samples)


def test_a_fake_named_after_a_video_stays_with_it(tmp_path):
    names = ["fake/7_fake.mp4", "fake/8.mp4", "real/7.mp4", "real/9.mp4"]
    assert group_ids(read_dataset(touch(tmp_path, names))) == [0, 1, 0, 2]


@pytest.mark.parametrize("suffix", [".ts", ".dat", ""])
def test_a_fake_stays_with_its_original_whatever_their_suffix(tmp_path, suffix):
    for name in "fake/7_fake", "fake/8", "real/7":
        clip = write_video(tmp_path / f"{name}.mp4", [np.zeros((16, 16, 3), np.uint8)] * 2)
        clip.rename(clip.with_suffix(suffix))
    assert group_ids(read_dataset(tmp_path)) == [0, 1, 0]


def test_attack_types_and_splits_come_from_folders(tmp_path):
    types = {"attack/Prints/a.webm": "print", "attack_wax/a.jpg": "wax", "real/screen/a.jpg": ""}
    assert column(tmp_path / "a", types, "attack_type") == types
    splits = {
        "Train/real/a.jpg": "train",
        "fake/dev/a.jpg": "validation",
        "test/fake/a.jpg": "test",
    }
    assert column(tmp_path / "b", splits, "split") == splits


def test_a_folder_called_videos_is_no_person(tmp_path):
    people = {"train/real/videos/1.mp4": "", "test/real/Videos/ann/1.mp4": "ann"}
    assert column(tmp_path, people, "subject") == people


def test_people_may_come_before_classes(tmp_path):
    people = {"ann/real/1.jpg": "ann", "ann/fake/1.jpg": "ann", "bob/real/1.jpg": "bob"}
    assert column(tmp_path, people, "subject") == people


def test_data_sets_with_one_name_stay_apart(tmp_path):
    folders = [touch(tmp_path / parent / "data", ["real/1/a.jpg"]) for parent in "ab"]
    samples = read_datasets(folders)
    assert [sample.source for sample in samples] == ["data", "data-2"]
    assert group_ids(samples) == [0, 1]
    with pytest.raises(DataError, match="twice"):
        read_datasets([folders[0], folders[0] / "../data"])
