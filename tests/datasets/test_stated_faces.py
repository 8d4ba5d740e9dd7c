"""A sample's stated box gives the same face everywhere, though a larger one stands beside it."""

import base64
import io
import re

import cv2
import numpy as np
import pytest
from PIL import Image

from facevet import Checker
from facevet.adapting.footage import plan_reading, read_footage
from facevet.audit import audit
from facevet.datasets import read_dataset
from facevet.datasets.export import Pictures, export_dataset
from facevet.datasets.extraction import extract_sample
from facevet.datasets.manifests import BOX_COLUMNS
from facevet.evaluation import evaluate
from facevet.pipeline.model import Model
from facevet.report.evaluation import write_report
from tests.support.media import as_attack, portrait, save, write_video
from tests.support.models import write_model
from tests.support.people import write_manifest

LARGE, SMALL = (80, 64, 96, 114), (316, 76, 72, 86)


def row(path, label, box):
    return {"path": path, "label": label, **dict(zip(BOX_COLUMNS, box, strict=True))}


def pair():
    """A live face, and a smaller blue one that the model calls an attack."""
    face = portrait()[:256, 96:352]
    small = as_attack(cv2.resize(face, (192, 192), interpolation=cv2.INTER_AREA))
    return np.hstack([face, cv2.copyMakeBorder(small, 28, 36, 0, 0, cv2.BORDER_REFLECT)])


def is_blue(pixels):
    red, _, blue = np.asarray(pixels).mean(axis=(0, 1))
    return blue > red


@pytest.mark.parametrize("crop", ["box", "aligned"])
@pytest.mark.parametrize("name", ["pair.png", "pair.mp4"])
def test_extraction_adapting_export_and_evaluation_take_the_stated_face(tmp_path, name, crop):
    path = tmp_path / "data" / name
    save(path, pair()) if path.suffix == ".png" else write_video(path, [pair()] * 2)
    manifest = write_manifest(tmp_path / "data" / "list.csv", [row(name, "attack", SMALL)])
    model_file = write_model(tmp_path / "model.onnx", crop=crop)
    model, [sample] = Model.load(model_file), read_dataset(manifest)
    spec = model.card.inputs["face"]

    extracted = extract_sample(sample, model.card.inputs, model.card.sampling).inputs["face"][0]
    assert is_blue(extracted)

    embedding = read_footage(model, plan_reading([sample])).embeddings[0]
    assert embedding == pytest.approx(extracted.mean(axis=(0, 1)), abs=1e-3)

    export_dataset(manifest, tmp_path / "out", Pictures(frames=True, crop=spec, annotations=True))
    exported = Image.open(read_dataset(tmp_path / "out" / "crops.csv")[0].path)
    np.testing.assert_array_equal(exported, extracted)
    for table in ("manifest.csv", "frames.csv", "annotations.csv"):
        assert read_dataset(tmp_path / "out" / table)[0].face.box == SMALL

    evaluation = evaluate(model_file, manifest, tmp_path / "results")
    assert evaluation.sheet.outcomes.scores[0] > 0.9
    shown = re.search(
        r"data:image/jpeg;base64,([^\"]+)", write_report(evaluation).read_text("utf-8")
    )
    assert is_blue(Image.open(io.BytesIO(base64.b64decode(shown[1]))).crop((90, 90, 190, 190)))


def test_checking_takes_the_same_face_from_that_box(tmp_path):
    checker = Checker(model=write_model(tmp_path / "model.onnx"))
    verdicts = [
        checker.check(pair(), colour_order="rgb", face=box).verdict for box in (LARGE, SMALL)
    ]
    assert verdicts == ["bona_fide", "attack"]


@pytest.mark.parametrize(("box", "faults"), [(SMALL, []), (LARGE, ["both_labels"])])
def test_two_stated_faces_of_a_picture_may_have_two_labels(tmp_path, box, faults):
    save(tmp_path / "pair.png", pair())
    rows = [row("pair.png", "bona_fide", LARGE), row("pair.png", "attack", box)]
    found = audit(read_dataset(write_manifest(tmp_path / "list.csv", rows)))
    assert [fault.kind for fault in found.faults] == faults
