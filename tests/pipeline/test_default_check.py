"""What the default check runs, and what its result says, in Python and in the shell."""

import base64
import json

import pytest
from click.testing import CliRunner

from facevet import Checker, FacevetError
from facevet.cli.app import app
from tests.support.media import as_attack, head, moving, save, scene, write_video
from tests.support.models import write_model

LIVE = scene((head(), 60, 20))
PAIR = scene((head(100), 0, 0), (as_attack(head(90)), 260, 20), size=(480, 240))
IN_RGB = {"colour_order": "rgb"}


@pytest.fixture
def with_swap_score(model, tmp_path):
    def checker(score, task="default"):
        swap = write_model(tmp_path / "swap.onnx", task="deepfake", score=score)
        return Checker(task, [model, swap])

    return checker


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "live.png", LIVE)
    return lambda *words: CliRunner().invoke(app, ["check", "--model", str(model), *words])


def test_with_no_task_named_both_checks_run_unless_a_swap_model_is_given(model, swap_model):
    assert list(Checker().check(LIVE, **IN_RGB).tasks) == ["liveness", "deepfake"]
    given = [model], [swap_model], [model, swap_model]
    assert [Checker(model=files).task for files in given] == ["default", "deepfake", "all"]


@pytest.mark.parametrize(
    ("swap_score", "task", "verdict", "summary"),
    [
        (0.1, "default", "bona_fide", "Live, no swap found."),
        (0.5, "default", "bona_fide", "Live; face swap not ruled out."),
        (0.9, "default", "attack", "The face-swap check finds that the face looks swapped."),
        (0.5, "all", "undetermined", "The face-swap check can't clear the face: the score lies"),
    ],
)
def test_either_check_calls_an_attack_and_liveness_decides_a_pass(
    with_swap_score, swap_score, task, verdict, summary
):
    result = with_swap_score(swap_score, task).check(LIVE, **IN_RGB)
    assert (result.verdict, result.faces[0].verdict) == (verdict, verdict)
    assert result.summary.startswith(summary)
    assert result.deciding_task == ("liveness" if verdict == "bona_fide" else "deepfake")
    for listed in (result.not_checked, result.liveness.not_checked):
        assert ("face_swap" in listed) == (swap_score == 0.5)
    assert bool(result) == bool(result.faces[0]) == (verdict == "bona_fide")
    assert bool(result.deepfake) == (swap_score == 0.1)


def test_a_swap_overrules_liveness_only_from_its_higher_threshold(model, tmp_path):
    def verdicts(score):
        swap = write_model(tmp_path / "swap.onnx", task="deepfake", score=score, overrule_from=0.95)
        checker = Checker("all", [model, swap])
        options = {"task": "default"}, {"task": "deepfake"}, {}
        options += ({"task": "default", "threshold": {"deepfake": 0.8}},)
        return [checker.check(LIVE, **one, **IN_RGB).verdict for one in options]

    assert verdicts(0.9) == ["bona_fide", "attack", "attack", "attack"]
    assert verdicts(0.97) == ["attack"] * 4


def test_a_received_video_of_a_colourful_face_needs_only_the_usual_threshold(model, tmp_path):
    swap = write_model(tmp_path / "swap.onnx", task="deepfake", score=0.9, overrule_from=0.95)
    checker = Checker("default", [model, swap])
    pale = (LIVE * 0.4 + LIVE.mean(axis=2, keepdims=True) * 0.6).astype("uint8")
    vivid, dull = (
        write_video(tmp_path / f"{number}.mp4", moving([pixels] * 4))
        for number, pixels in enumerate((LIVE, pale))
    )
    results = [checker.check(vivid), checker.check(dull), checker.check(vivid, camera=True)]
    assert [(result.verdict, result.deepfake.reject_from) for result in results] == [
        ("attack", 0.6),
        ("bona_fide", 0.95),
        ("bona_fide", 0.95),
    ]


def test_a_task_that_was_not_run_is_not_checked(with_swap_score):
    checker = with_swap_score(0.1)
    assert "face_swap" in checker.check(LIVE, task="liveness", **IN_RGB).liveness.not_checked
    assert checker.check(LIVE, task="deepfake", **IN_RGB).not_checked[:2] == ("print", "screen")
    assert not checker.check(b"junk")


def test_the_result_names_the_deciding_face(checker):
    result = checker.check(PAIR, **IN_RGB)
    assert result.deciding_face == 1
    assert result.summary == "The liveness check finds that face 2 looks like a print or a screen."


def test_score_and_reason_come_from_the_same_face(checker):
    picture = scene((head(100), 0, 0), (head(90) // 6, 260, 20), size=(480, 240))
    result = checker.check(picture, **IN_RGB)
    assert result.faces[0].liveness.score is not None
    assert (result.liveness.reason, result.liveness.score) == ("too_dark", None)


def test_the_table_says_when_a_swap_is_not_ruled_out(run):
    outcome = run("live.png", "--threshold", "deepfake=0,1")
    assert (outcome.exit_code, "Live; face swap not ruled out." in outcome.stdout) == (0, True)


@pytest.mark.parametrize(("threshold", "code"), [("0", 1), ("0,0.9", 3), ("liveness=0.5", 0)])
def test_a_threshold_tries_another_operating_point(run, threshold, code):
    outcome = run("live.png", "--task", "liveness", "--json", "--threshold", threshold)
    assert outcome.exit_code == code
    assert json.loads(outcome.stdout)["liveness"]["reject_from"] in (0, 0.9, 0.5)


def test_a_threshold_lasts_for_one_check(checker):
    assert checker.check(LIVE, threshold={"liveness": (0, 0)}, **IN_RGB).verdict == "attack"
    assert checker.check(LIVE, **IN_RGB).liveness.reject_from == 0.6


@pytest.mark.parametrize(
    ("threshold", "remedy"),
    [
        (0.5, "which task"),
        ("liveness=50", "from 0 to 1"),
        ("liveness=0.7,0.4", "a lower and a higher"),
        ({"liveness": float("nan")}, "from 0 to 1"),
        ("swap=0.5", "not run"),
        ("liveness=0.1 liveness=0.2", "two thresholds"),
    ],
)
def test_an_unclear_threshold_is_refused(with_swap_score, threshold, remedy):
    with pytest.raises(FacevetError, match=remedy):
        with_swap_score(0.1, "all").check(LIVE, threshold=threshold, **IN_RGB)


def test_only_someone_at_a_camera_is_told_to_move(checker, run, tmp_path):
    small = scene((head(28), 60, 20))
    path = save(tmp_path / "small.png", small)
    at_the_camera = [
        checker.check(small, **IN_RGB),
        checker.check(path.read_bytes(), face="largest"),
        checker.check(path, camera=True),
    ]
    assert {result.liveness.hint for result in at_the_camera} == {"move closer"}
    received = [checker.check(path, face="largest"), checker.check(path.read_bytes())]
    assert {result.liveness.hint for result in received} == {"ask for a larger copy"}
    assert "closer" not in run("small.png", "--task", "liveness").stdout


def test_a_data_url_is_checked_and_never_echoed(checker, run, tmp_path):
    encoded = base64.b64encode((tmp_path / "live.png").read_bytes()).decode()
    url = f"data:image/png;base64,{encoded}"
    assert (checker.check(url).verdict, checker.check(url).path) == ("bona_fide", None)
    assert run(url, "--task", "liveness").exit_code == 0
    for wrong in (encoded, url[:-999], url + "!"):
        assert 0 < len(checker.check(wrong).error) < 250
    for option in ("face", "task", "threshold"):
        with pytest.raises(FacevetError) as refusal:
            checker.check(url, **{option: encoded})
        assert len(str(refusal.value)) < 250


def test_a_folder_run_counts_and_names_what_it_skips(run, tmp_path):
    for name in ("notes.txt", "scan.pdf"):
        (tmp_path / name).write_text("text")
    outcome = run(".", "--task", "liveness", "--json")
    assert len(outcome.stdout.splitlines()) == 1
    assert all(word in outcome.stderr for word in ("notes.txt", "scan.pdf", "Files skipped: 2."))
