from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.core.errors import DataError
from facevet.datasets import local_name, read_dataset
from facevet.protocols import group_ids, make_folds
from tests.support import shared, trees
from tests.support.trees import touch

COUNTS = {
    "casia-fasd": {"train": (60, 180), "test": (90, 270)},
    "replay-attack": {"train": (60, 300), "validation": (60, 300), "test": (80, 400)},
    "msu-mfsd": {"train": (30, 90), "test": (40, 120)},
    "oulu-npu": {"train": (360, 1440), "validation": (270, 1080), "test": (360, 1440)},
    "lcc-fasd": {"train": (10, 10), "validation": (4, 4), "test": (1, 1)},
    "siw-mv2": {"train": (531, 533), "test": (265, 362)},
    "nuaa": {"train": (1743, 1748), "test": (3362, 5761)},
    "celeba-spoof": {"train": (5, 10), "test": (3, 6)},
    "celeb-df": {"train": (712, 5299), "test": (178, 340)},
    "faceforensics": {"train": (720, 2880), "validation": (140, 560), "test": (140, 560)},
    "dfdc": {"train": (86 + 425, 1248 + 2258), "validation": (2000, 2000), "test": (2500, 2500)},
    "uadfv": {None: (49, 49)},
}


def counts(samples):
    found = Counter((sample.split, sample.label) for sample in samples)
    return {split: (found[split, "bona_fide"], found[split, "attack"]) for split, _ in found}


def types(samples):
    return Counter(sample.attack_type for sample in samples if sample.label == "attack")


def named(samples, ending):
    return next(sample for sample in samples if sample.name.endswith(ending))


@pytest.mark.parametrize("key", COUNTS)
def test_each_split_has_its_published_counts(research, key):
    samples = research(key)
    assert counts(samples).items() >= COUNTS[key].items()
    assert {sample.layout for sample in samples} == {key}
    assert len({sample.name for sample in samples}) == len(samples)
    assert samples[0].path.is_file()


@pytest.mark.parametrize(
    ("key", "people"),
    [("casia-fasd", 50), ("replay-attack", 50), ("msu-mfsd", 35), ("oulu-npu", 55), ("nuaa", 16)],
)
def test_people_are_counted_as_published(research, key, people):
    assert len(set(group_ids(research(key)))) == people


def test_attack_types_come_from_names(research):
    assert types(research("casia-fasd")) == {"warped_photo": 150, "cut_photo": 150, "replay": 150}
    assert named(research("casia-fasd"), "/HR_2.avi").attack_type == "warped_photo"
    assert named(research("casia-fasd"), "/2.avi").label == "bona_fide"
    assert types(research("replay-attack")) == {"print": 200, "mobile": 400, "highdef": 400}
    assert set(types(research("msu-mfsd")).values()) == {70}
    assert types(research("oulu-npu")) == {"print": 1980, "replay": 1980}
    assert types(research("celeba-spoof")) == {"phone": 8, "a4": 8}
    listed = types(sample for sample in research("siw-mv2") if sample.split)
    assert (len(listed), listed["print"], listed["paper_mask"]) == (14, 135, 17)


def test_siw_m_parts_only_its_live_videos(research):
    samples = research("siw-m")
    assert (len(samples), len(types(samples))) == (456, 13)
    assert all((sample.split is None) == (sample.label == "attack") for sample in samples)
    assert {one.recording for one in samples} & {one.recording for one in research("siw-mv2")}


def test_a_fake_stays_with_its_original(research):
    assert set(Counter(group_ids(research("faceforensics"))).values()) == {10}
    assert set(Counter(group_ids(research("uadfv"))).values()) == {2}
    dfdc, celeb = research("dfdc"), research("celeb-df")
    assert named(dfdc, "owxbbpjpch.mp4").recording == named(dfdc, "wynotylpnm.mp4").recording
    fake = named(celeb, "/id1_id2_0003.mp4")
    assert fake.recording == named(celeb, "/id1_0003.mp4").recording
    assert [local_name(subject) for subject in fake.subjects] == ["id1", "id2"]


def test_publishers_labels_point_the_right_way(research):
    assert named(research("dfdc"), "/4000.mp4").label == "attack"
    assert named(research("dfdc"), "/aalscayrfi.mp4").label == "bona_fide"
    assert named(research("celeba-spoof"), "live/000013.jpg").label == "attack"
    assert named(research("lcc-fasd"), "real_1.png").subjects == ()


def test_the_real_samples_are_recognised(caplog):
    nuaa = read_dataset(shared("data/nuaa-sample"))
    assert counts(nuaa) == {"train": (88, 88), "test": (169, 289)}
    assert "the whole set has 5,105 and 7,509" in caplog.text
    assert set(Counter(group_ids(read_dataset(shared("data/sdfvd-sample")))).values()) == {2}


def test_sdfvd_knows_its_person_with_two_clips(tmp_path):
    names = [f"videos_{kind}{n}.mp4" for kind in ("real/v", "fake/vs") for n in (4, 5, 27)]
    assert group_ids(read_dataset(touch(tmp_path, names))) == [0, 1, 0, 0, 1, 0]


@pytest.mark.parametrize(
    "names",
    [
        ["real/v1.mp4", "fake/vs1.mp4", "real/mine.mp4"],
        ["live/live_1.mp4", "spoof/replay/replay_1.mp4", "spoof/replay/tablet.mp4"],
        ["live/train/live_1.mp4", "spoof/train/a.mp4"],
        ["original/001.mp4", "deepfakes/001_002.mp4", "deepfakes/mine.mp4"],
    ],
)
def test_class_folders_that_resemble_a_data_set_lose_no_file(tmp_path, names):
    assert {sample.name for sample in read_dataset(touch(tmp_path, names))} == set(names)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["replayattack-test/test/real/client009_session01_webcam_authenticate_adverse_1.MOV"], 1),
        (["Train_files/Train_files/1_1_01_1.avi", "Train_files/Train_files/._1_1_01_2.avi"], 1),
        (["FF_C23/original/000.mp4", "FF_C23/Face2Face/000_003.mp4"], 2),
        (["a/b/train_release/1/hr_1.AVI", "__MACOSX/a/b/train_release/1/1.avi"], 1),
        (["Live/Live_1.mp4", "Spoof/Print/Paper_1.avi"], 2),
        (["NormalizedFace/ClientNormalized/0001/0001_00_00_03_0.bmp"], 1),
    ],
)
def test_copies_that_circulate_are_recognised(tmp_path, names, expected):
    samples = read_dataset(touch(tmp_path, names))
    assert len(samples) == expected
    assert samples[0].layout


def test_nuaa_lists_may_hold_backslashes_and_eye_positions(tmp_path):
    touch(tmp_path, [f"ClientFace/0001/0001_00_00_01_{n}.jpg" for n in range(3)])
    text = "\ufeff\\0001\\0001_00_00_01_0.JPG 1 2 3 4 5 6\r\n\r\n0001\\0001_00_00_01_2.jpg"
    (tmp_path / "Client_Train_Face.txt").write_bytes(text.encode())
    assert [sample.name[-5] for sample in read_dataset(tmp_path)] == ["0", "2"]


def test_one_dfdc_folder_is_read_alone(tmp_path):
    folder = touch(tmp_path / "train_sample_videos", ["abcdefghij.mp4"])
    (folder / "metadata.json").write_text(
        '{"abcdefghij.mp4": {"label": "FAKE", "original": "b.mp4"}}'
    )
    touch(tmp_path, ["test_videos/klmnopqrst.mp4"])
    for data in (tmp_path, folder):
        assert [(s.source, s.label) for s in read_dataset(data)] == [
            ("dfdc-kaggle-sample", "attack")
        ]


def test_celeba_spoof_needs_one_of_its_label_files(tmp_path):
    touch(tmp_path, ["Data/test/7/live/000001.png", "Data/test/7/live/000001_BB.txt"])
    with pytest.raises(DataError, match=r"test_label\.json"):
        read_dataset(tmp_path)
    touch(tmp_path, ["metas/intra_test/test_label.txt"])
    (tmp_path / "metas/intra_test/test_label.txt").write_text("Data/test/7/live/000001.png 1")
    assert read_dataset(tmp_path)[0].label == "attack"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["original/000.mp4", "FaceSwap/000_003.mp4"], r"train\.json.*ondyari/FaceForensics"),
        (["Live/Live_1.mov", "Spoof/Paper/Paper_1.mov"], r"trainlist_live\.txt.*CHELSEA234"),
    ],
)
def test_a_list_published_apart_is_named_with_its_place(tmp_path, caplog, names, message):
    samples = read_dataset(touch(tmp_path, names))
    assert "github.com" in caplog.text
    with pytest.raises(DataError, match=message):
        make_folds("official", samples)


def test_classes_never_differ_in_compression(tmp_path):
    real = "original_sequences/youtube/raw/videos/000.mp4"
    touch(tmp_path, [real, "manipulated_sequences/FaceSwap/c40/videos/000_003.mp4"])
    with pytest.raises(DataError, match="one compression"):
        read_dataset(tmp_path)


def test_a_folder_of_data_sets_is_not_guessed_at(tmp_path):
    touch(tmp_path, ["casia/train_release/1/1.avi", "oulu/Dev_files/1_1_21_1.avi"])
    with pytest.raises(DataError, match="own folder"):
        read_dataset(tmp_path)


LISTS = {
    "client_train_raw.txt": ("ClientRaw/0001/0001_00_00_01_0.jpg", "0001/0001_00_00_01_0.jpg\n"),
    "List_of_testing_videos.txt": ("Celeb-real/id0_0000.mp4", "1 Celeb-real/id0_0000.mp4\n"),
    "train_sub_list.txt": ("scene01/real/real_client001_laptop_SD_scene01.mov", "01\r\n02"),
    "trainlist_all.txt": ("Spoof/Paper/Paper_1.mov", "Paper_1\n"),
    "train.json": ("FaceSwap/000_003.mp4", '[["000", "003"]]'),
    "dfdc_train_part_0/metadata.json": ("dfdc_train_part_0/a.mp4", '{"a.mp4": {"label": "REAL"}}'),
    "test/labels.csv": ("test/abcdefghij.mp4", "filename,label\nabcdefghij.mp4,1\nb.mp4,0\n"),
    "metas/intra_test/test_label.json": (
        "Data/test/1/live/1.jpg",
        f'{{"Data/test/1/live/1.jpg": {[0] * 44}}}',
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_damaged_list_is_read_or_refused(tmp_path, name):
    media, text = LISTS[name]
    touch(tmp_path, [media, name])
    others = {"test_sub_list.txt": "99", "val.json": "[]", "test.json": "[]"}
    for part in ("trainlist_live", "testlist_live", "testlist_all"):
        others[f"{part}.txt"] = "Live_9"
    for other, content in others.items():
        (tmp_path / other).write_text(content)
    (tmp_path / name).write_text(text)
    assert read_dataset(tmp_path)[0].split

    junk = st.binary(max_size=6) | st.sampled_from([b"9" * 5000, b"[" * 5000, b"-", b"null", b"/"])

    @given(st.integers(0, len(text)), st.integers(0, 5), junk)
    def damage(start, length, inserted):
        (tmp_path / name).write_bytes(
            text[:start].encode() + inserted + text[start + length :].encode()
        )
        with suppress(DataError):
            assert [sample.name for sample in read_dataset(tmp_path)] == [media]

    damage()


def test_half_of_the_split_lists_is_refused(tmp_path):
    (trees.msu(tmp_path) / "test_sub_list.txt").unlink()
    with pytest.raises(DataError, match="test_sub_list"):
        read_dataset(tmp_path)


def test_an_empty_test_list_does_not_put_everything_in_training(tmp_path):
    touch(tmp_path, ["Celeb-real/id0_0000.mp4", "List_of_testing_videos.txt"])
    with pytest.raises(DataError, match="is empty"):
        read_dataset(tmp_path)
