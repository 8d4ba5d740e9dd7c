import csv
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facevet.cli.app import app
from facevet.core.errors import DataError
from facevet.datasets import read_dataset
from facevet.datasets.export import Pictures, export_dataset
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import cut
from facevet.protocols import group_ids
from tests.support import trees
from tests.support.media import portrait, save, write_video


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("export")
    face = portrait()[:256, 96:352]
    write_video(root / "data/attack/print/clip.mp4", [face] * 4 + [np.zeros_like(face)])
    save(root / "data/live/=me.png", face)
    (root / "data/live/broken.jpg").write_bytes(b"no picture")
    options = ["--out", str(root / "out"), "--annotations", "--crops", "--every", "2"]
    result = CliRunner().invoke(app, ["export", str(root / "data"), *options])
    assert result.exit_code == 0, result.output
    return root / "out"


def test_a_research_set_reads_back_from_its_manifest(tmp_path):
    original = read_dataset(trees.msu(tmp_path / "msu"))
    export_dataset(tmp_path / "msu", tmp_path / "lists/msu-mfsd.csv")
    again = read_dataset(tmp_path / "lists/msu-mfsd.csv")
    for before, after in zip(original, again, strict=True):
        assert replace(after, path=after.path.resolve(), name=before.name) == before


def test_frames_of_a_video_stay_one_group(exported):
    frames = read_dataset(exported / "frames.csv")
    assert [s.path.name for s in frames] == ["000000.png", "000002.png", "000004.png", "=me.png"]
    assert group_ids(frames) == [0, 0, 0, 1]


def test_annotations_give_the_same_crops_again(exported):
    spec = InputSpec(crop="aligned", size=224, colour="rgb", resize="bilinear")
    annotated, crops = (read_dataset(exported / name) for name in ("annotations.csv", "crops.csv"))
    assert [sample.attack_type for sample in annotated] == ["print", "print", ""]
    for sample, crop in zip(annotated, crops, strict=True):
        again = cut(np.asarray(Image.open(sample.path)), sample.face, spec)
        np.testing.assert_array_equal(again, np.asarray(Image.open(crop.path)))
    with (exported / "annotations.csv").open() as file:
        assert [row["label"] for row in csv.DictReader(file)] == ["0", "0", "1"]


def test_what_gave_no_face_is_named(exported):
    with (exported / "skipped.csv").open() as file:
        dark, broken = csv.DictReader(file)
    assert (dark["frame"], dark["reason"]) == ("4", "no_face")
    assert broken["path"].endswith("broken.jpg")


def test_nothing_is_overwritten_or_mixed_into_the_data(exported):
    data, before = exported.parent / "data", (exported / "manifest.csv").read_bytes()
    with pytest.raises(DataError, match="exists already"):
        export_dataset(data, exported)
    with pytest.raises(DataError, match="join the data"):
        export_dataset(data, data / "out", Pictures(frames=True))
    assert (exported / "manifest.csv").read_bytes() == before
