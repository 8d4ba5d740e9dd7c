import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import facevet
from facevet.cli.app import app
from facevet.core.errors import DataError, FacevetError
from facevet.evaluation import evaluate, evaluate_scores, read_evaluation
from tests.support.media import as_attack, moving, portrait, save, write_video
from tests.support.models import write_model
from tests.support.scores import read_csv

MANIFEST = """path,label,attack_type,subject,camera,score
live.png,live,,ann,front,high
blank.png,live,,bea,front,
broken.png,live,,bea,back,
live.mp4,live,,cy,back,
screen.png,spoof,screen,ann,front,
print.png,spoof,print,bea,back,
late.mp4,spoof,screen,cy,back,
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    live = np.ascontiguousarray(portrait()[:256, 96:352])
    attack = as_attack(live)
    for name, pixels in {
        "live": live,
        "blank": live * 0,
        "screen": attack,
        "print": live[:, ::-1],
    }.items():
        save(folder / f"{name}.png", pixels)
    (folder / "broken.png").write_bytes(b"not a picture")
    write_video(folder / "live.mp4", moving([live] * 4), fps=2)
    write_video(folder / "late.mp4", [live] * 10 + [attack] * 6, fps=2)
    (folder / "list.csv").write_text(MANIFEST)
    return folder


@pytest.fixture(scope="module")
def model(data):
    return write_model(data / "model.onnx")


@pytest.fixture(scope="module")
def result(model, data, tmp_path_factory):
    return evaluate(model, data / "list.csv", tmp_path_factory.mktemp("out"), by=["camera"])


def test_every_sample_has_a_row_with_the_verdict_of_check(result, model, data):
    rows = read_csv(result.folder / "scores.csv")
    assert [row["path"] for row in rows] == [row["path"] for row in read_csv(data / "list.csv")]
    assert (rows[0]["camera"], rows[0]["manifest_score"]) == ("front", "high")
    checker = facevet.Checker(model=model)
    for row in rows:
        checked = checker.check(data / row["path"], face="largest")
        assert row["verdict"] == checked.verdict
        if checked.status == "error":
            assert (row["score"], row["reason"]) == ("", "unreadable")
        else:
            assert row["reason"] == (checked.liveness.reason or "")
            assert (float(row["score"]) if row["score"] else None) == checked.liveness.score


def test_the_figures_count_unscored_live_samples_and_give_both_levels(result):
    figures = json.loads((result.folder / "metrics.json").read_text())
    assert figures == result.figures
    assert (figures["scored"], figures["unscored"], figures["bpcer"]) == (5, 2, 0.5)
    assert (figures["apcer"], figures["apcer_pooled"]) == pytest.approx((1, 1 / 3))
    assert figures["by"]["camera"]["front"]["apcer"] == 0
    assert (figures["levels"]["video"]["samples"], figures["levels"]["video"]["hter"]) == (2, 0)
    frames = read_csv(result.folder / "frame_scores.csv")
    late = [row["verdict"] for row in frames if row["path"] == "late.mp4"]
    assert late == ["bona_fide"] * 10 + ["attack"] * 6
    assert figures["levels"]["frame"]["samples"] == len(frames) == 25


def test_our_own_score_file_gives_the_same_figures(result, tmp_path):
    scores = result.folder / "scores.csv"
    assert evaluate_scores(scores, tmp_path / "again", by=["camera"]).figures == result.figures
    assert (tmp_path / "again" / "scores.csv").read_bytes() == scores.read_bytes()
    assert read_evaluation(tmp_path / "again").record == result.record
    alone = evaluate_scores(shutil.copy(scores, tmp_path), tmp_path / "alone").figures
    for key in ("auc", "apcer", "apcer_pooled", "bpcer", "hter", "eer", "intervals", "confusion"):
        assert alone[key] == result.figures[key]


def test_a_new_threshold_or_an_edit_never_rewrites_a_run_in_place(result, tmp_path):
    folder = shutil.copytree(result.folder, tmp_path / "copy")
    assert evaluate_scores(folder / "scores.csv", folder).record == result.record
    with pytest.raises(DataError, match="is an input"):
        evaluate_scores(folder / "scores.csv", folder, threshold=0.9)
    with (folder / "scores.csv").open("a") as file:
        file.write("\n")
    with pytest.raises(DataError, match="is an input"):
        evaluate_scores(folder / "scores.csv", folder)
    assert evaluate_scores(folder / "scores.csv", tmp_path / "edited").record.model is None


def test_the_record_names_the_model_and_follows_the_datas_content(result, model, data, tmp_path):
    record = json.loads((result.folder / "run.json").read_text())
    assert record["thresholds"] == {"accept_below": 0.4, "reject_from": 0.6}
    assert record["model"]["sha256"] == facevet.check(data / "live.png", model=model).liveness.model
    moved = shutil.copytree(data, tmp_path / "moved")
    assert (
        evaluate(model, moved / "list.csv", tmp_path / "out").record.data[0].sha256
        == record["data"][0]["sha256"]
    )
    shutil.copy(moved / "live.png", moved / "print.png")
    assert (
        evaluate(model, moved / "list.csv", tmp_path / "out").record.data[0].sha256
        != record["data"][0]["sha256"]
    )


def test_each_data_set_has_figures_and_gives_its_test_split(model, data, tmp_path):
    (data / "parts.csv").write_text(
        "path,label,split\nlive.png,live,train\nscreen.png,spoof,test\n"
    )
    both = [data / "list.csv", data / "parts.csv"]
    figures = evaluate(model, both, tmp_path).figures
    assert {name: part["samples"] for name, part in figures["data_sets"].items()} == {
        "list": 7,
        "parts": 1,
    }
    assert "parts: only its test split is used, 1 of 2" in figures["notes"][0]
    assert evaluate(model, both, tmp_path, split="all").figures["samples"] == 9
    with pytest.raises(DataError, match="list has no train split"):
        evaluate(model, both, tmp_path, split="train")


def test_data_named_in_the_models_card_are_flagged(data, tmp_path):
    model = write_model(tmp_path / "model.onnx", training_data=[{"name": "list"}])
    notes = evaluate(model, data / "list.csv", tmp_path / "out").figures["notes"]
    assert "trained on data named list" in notes[0]


def test_the_command_takes_a_threshold_in_place_of_the_models(model, data, tmp_path):
    arguments = [
        "evaluate",
        model,
        data / "list.csv",
        "--out",
        tmp_path,
        "--threshold",
        "0",
        "--no-pictures",
    ]
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert "given in place of the model's own" in done.stdout
    figures = json.loads((tmp_path / "metrics.json").read_text())
    assert (figures["apcer"], figures["bpcer"]) == (0, 1)
    assert "image/jpeg" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model.onnx", "Give a MODEL and DATA"),
        ("model.onnx --scores list.csv", "takes no MODEL"),
        ("list.csv list.csv", "is not an ONNX file"),
        ("model.onnx list.csv --threshold nan", "outside a model's scores"),
        ("model.onnx list.csv --by lens", "no such column"),
        ("model.onnx broken.csv", "None of the files could be read"),
        ("--scores absent.csv", "does not exist"),
        ("--scores list.csv --threshold inf", "not a finite number"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(
    model, data, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(data)
    (data / "broken.csv").write_text("path,label\nbroken.png,live\n")
    with pytest.raises(FacevetError, match=message):
        CliRunner().invoke(
            app, ["evaluate", *arguments.split(), "--out", str(tmp_path)], catch_exceptions=False
        )
    assert not list(tmp_path.iterdir())


def test_a_frozen_video_is_unscored_as_check_finds_it(tmp_path):
    write_video(tmp_path / "data/live/frozen.mp4", [portrait()] * 4)
    save(tmp_path / "data/attack/photo.png", as_attack(portrait()))
    for _ in range(2):  # The second run reads the cache.
        evaluate(write_model(tmp_path / "m.onnx"), tmp_path / "data", tmp_path / "out")
        assert ",undetermined,frozen" in (tmp_path / "out/scores.csv").read_text()
