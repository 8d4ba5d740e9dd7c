"""Manifests and score files that release 0.1.0 wrote, with `export` and `evaluate --by camera`."""

import json
import shutil
from pathlib import Path

import pytest

from facevet.datasets import local_name, read_dataset
from facevet.evaluation import evaluate_scores, read_evaluation
from facevet.report.evaluation import write_report
from tests.support.scores import read_csv

HERE = Path(__file__).parent


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(HERE / "results", tmp_path / "results")


def exported(tmp_path, name):
    """Reading looks into no picture, so empty files stand for them."""
    manifest = shutil.copytree(HERE / "export", tmp_path / "export") / name
    for row in read_csv(manifest):
        path = manifest.parent / next(iter(row.values()))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return read_dataset(manifest)


@pytest.mark.parametrize(
    ("name", "count"),
    [("manifest.csv", 8), ("frames.csv", 9), ("crops.csv", 8), ("annotations.csv", 8)],
)
def test_a_manifest_opens_whole(tmp_path, name, count):
    samples = exported(tmp_path, name)
    assert [one.label for one in samples] == ["bona_fide", "attack"] * 3 + ["bona_fide"] * (
        count - 6
    )
    assert [one.attack_type for one in samples[1:6:2]] == ["print", "screen", "print"]
    assert [local_name(*one.subjects) for one in samples[:7:2]] == ["ann", "Zoë", "bob", "cat"]
    assert local_name(samples[6].recording) == "clip.mp4"
    assert (samples[4].split, samples[4].columns) == ("test", {"Camera": "back; wide"})


def test_annotations_keep_their_faces(tmp_path):
    face = exported(tmp_path, "annotations.csv")[0].face
    assert face.box == (39, 71, 55, 63)
    assert face.landmarks == ((54, 92), (79, 92), (67, 104), (56, 115), (79, 115))


def test_scores_give_the_released_figures_and_rows_again(results, tmp_path):
    again = evaluate_scores(results / "scores.csv", tmp_path / "again", by=["camera"])
    assert again.figures == json.loads((results / "metrics.json").read_bytes())
    assert again.record.model.card.name == "blueness"
    for name in ("scores.csv", "frame_scores.csv"):
        assert (again.folder / name).read_bytes() == (results / name).read_bytes()


def test_a_results_folder_gives_a_report_and_can_be_evaluated_in_place(results):
    assert "back; wide" in write_report(read_evaluation(results)).read_text("utf-8")
    figures = evaluate_scores(results / "scores.csv", results).figures
    assert (figures["accept_below"], figures["levels"]["frame"]["samples"]) == (0.4, 10)


def test_two_runs_keep_their_frames_and_model(results, tmp_path):
    other = evaluate_scores(results / "scores.csv", tmp_path / "other", threshold=0.1).folder
    both = evaluate_scores([results / "scores.csv", other / "scores.csv"], tmp_path / "both")
    rates = {name: part["apcer"] for name, part in both.figures["data_sets"].items()}
    assert rates == {"results/scores: people": 0.5, "other/scores: people": 0}
    assert both.figures["levels"]["frame"]["samples"] == 20
    assert both.record.model.card.name == "blueness"
