import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facevet.core.errors import DataError
from facevet.core.types import Box, Face
from facevet.datasets import manifest_row, read_dataset, read_datasets
from facevet.datasets.manifests import BOX_COLUMNS, LANDMARK_COLUMNS
from facevet.protocols import group_ids
from tests.support.media import write_video
from tests.support.trees import touch

ANNOTATED = ",".join(["image_file", *BOX_COLUMNS, *LANDMARK_COLUMNS, "label", "spoof_type"])
FACE = "10,20,30,40,12,30,18,32,30,30,36,32,25,40,20,50,30,50"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return touch(tmp_path_factory.mktemp("manifest"), ["a.jpg", "b.jpg", "in/c.mp4"])


def read(folder, *lines):
    (folder / "list.csv").write_text("\n".join(lines))
    return read_dataset(folder / "list.csv")


def test_a_video_is_a_recording_whatever_its_suffix(tmp_path):
    black = np.zeros((16, 16, 3), np.uint8)
    write_video(tmp_path / "clip.ts", [black] * 2)
    Image.fromarray(black).save(tmp_path / "photo", "PNG")
    samples = read(tmp_path, "path,label", "clip.ts,live", "photo,spoof")
    assert [manifest_row(sample)["recording"] for sample in samples] == ["clip.ts", ""]


def test_every_column_is_kept(folder):
    samples = read(
        folder,
        "Path;Label;Attack Type;Subject;Split;Camera",
        "a.jpg;Live;none;Ann;TRAIN;x",
        "b.jpg;spoof;Print;ann|Bob;dev;y",
        "in\\c.mp4;spoof;PRINT;n/a;;",
    )
    assert [list(manifest_row(sample).values()) for sample in samples] == [
        ["a.jpg", "bona_fide", "", "Ann", "", "train", "x"],
        ["b.jpg", "attack", "Print", "Ann|Bob", "", "validation", "y"],
        ["in\\c.mp4", "attack", "Print", "", "in\\c.mp4", "", ""],
    ]
    assert [(s.path, s.row) for s in samples[1:]] == [
        (folder / "b.jpg", 3),
        (folder / "in/c.mp4", 4),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.jpg,real,", "no file 'gone.jpg'.*manifest's folder"),
        (",real,", "path is empty"),
        ("in,real,", "no file 'in'"),
        ("x" * 5000 + ",real,", "no file"),
        ("b.jpg,0,", "ambiguous"),
        ("b.jpg,real,fold1", "train, validation or test"),
    ],
    ids=range(6),
)
def test_a_bad_row_is_named(folder, row, message):
    with pytest.raises(DataError, match=f"row 3: .*{message}"):
        read(folder, "path,label,split", "a.jpg,real,", row)


def test_paths_may_be_absolute_or_have_decomposed_accents(folder):
    touch(folder, ["caf\u00e9.jpg"])
    samples = read(folder, "path,label", "cafe\u0301.jpg,real", f"{folder}/in/c.mp4,fake")
    assert [sample.path for sample in samples] == [folder / "caf\u00e9.jpg", folder / "in/c.mp4"]


def test_what_is_no_manifest_is_refused(folder):
    with pytest.raises(DataError, match="no rows"):
        read(folder, "path,label")
    os.mkfifo(folder / "pipe.csv")
    for name, message in [("pipe.csv", "not a file"), ("a.jpg", "no label"), ("x", "not exist")]:
        with pytest.raises(DataError, match=message):
            read_dataset(folder / name)


def test_manifests_in_one_folder_share_their_people(folder):
    for name in "ab":
        (folder / f"{name}.csv").write_text(f"path,label,subject\n{name}.jpg,real,ann")
    assert group_ids(read_datasets([folder / "a.csv", folder / "b.csv"])) == [0, 0]


def test_in_the_annotated_csv_1_is_bona_fide(folder):
    live, attack = read(folder, ANNOTATED, f"a.jpg,{FACE},1,live", f"b.jpg,{',' * 17},0.0,print")
    assert (live.label, live.attack_type, live.columns) == ("bona_fide", "", {})
    landmarks = ((15, 31), (33, 31), (25, 40), (20, 50), (30, 50))
    assert live.face == Face(Box(10, 20, 30, 40), landmarks)
    assert (attack.label, attack.attack_type, attack.face) == ("attack", "print", None)


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        (ANNOTATED, f"{FACE},0,live", "0 means attack"),
        (ANNOTATED, f"{FACE.replace('30', '-30', 1)},1,live", "no area"),
        (ANNOTATED, f"{FACE.replace('12', '')},1,live", "landmark_1 '' is not a number"),
        (ANNOTATED, f"{FACE.replace('10', '1e300')},1,live", "outside"),
        (ANNOTATED, f'"1,210"{FACE[2:]},1,live', "thousands or decimals"),
        (ANNOTATED.replace("image_file", "path"), f"{FACE},1,live", "ambiguous"),
    ],
    ids=range(6),
)
def test_a_bad_annotation_is_named(folder, header, row, message):
    with pytest.raises(DataError, match=f"row 2: .*{message}"):
        read(folder, header, f"a.jpg,{row}")


@given(
    st.dictionaries(
        st.integers(0, 23),
        st.sampled_from(["", "0", "-1", "1e400", "nan", "..", "\0", '"', "|", "nuaa", "9" * 5000])
        | st.text(max_size=5),
        max_size=3,
    )
)
def test_a_damaged_row_is_read_or_refused(folder, damage):
    cells = f"a.jpg,{FACE},1,live,ann,test,".split(",")
    row = ",".join(damage.get(index, cell) for index, cell in enumerate(cells))
    with suppress(DataError):
        samples = read(folder, f"{ANNOTATED},subject,split,layout", row)
        assert all(sample.path.is_file() for sample in samples)


def test_ids_and_gaps_as_pandas_and_r_write_them(folder):
    header = f"path,label,subject,split,{','.join(BOX_COLUMNS)}"
    rows = [f"a.jpg,live,{name},NA,NaN,NaN,NaN,NaN" for name in ("7", "7.0", "NA", "<NA>", "Na")]
    samples = read(folder, header, *rows)
    assert [manifest_row(sample)["subject"] for sample in samples] == ["7", "7", "", "", "Na"]
    assert {(sample.split, sample.face) for sample in samples} == {(None, None)}


def test_a_point_that_may_mark_thousands_is_not_guessed(folder):
    header = f"path;label;{';'.join(BOX_COLUMNS)}"
    assert read(folder, header, "a.jpg;live;1039;20,25;30.5;40")[0].face.box[:2] == (1039, 20)
    with pytest.raises(DataError, match=r"row 2: .*'1\.039' may stand for thousands"):
        read(folder, header, "a.jpg;live;1.039;20;30;40")
