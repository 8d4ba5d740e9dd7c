import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from facevet import Checker
from facevet.core.errors import FacevetError
from facevet.report.evidence import MANY, EvidenceReport
from tests.support.media import as_attack, head, moving, portrait, save, scene, write_video
from tests.support.models import write_model

LIVE = scene((head(), 60, 20))
BLUE = np.full((230, 230, 3), (0, 0, 255), np.uint8)
BLUE_CORNER = scene((portrait(), 0, 0), (BLUE, 20, 260), size=(512, 512))
"""To a model that sees the whole frame, an attack with a cause in one place."""


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pixels in {"live": LIVE, "attack": as_attack(LIVE), "wall": scene()}.items():
        save(tmp_path / f"{name}.jpg", pixels)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("words", ["live.jpg", "wall.jpg --json", ". --json", ". gone.jpg"])
def test_a_report_changes_neither_the_output_nor_the_exit_code(run_check, words):
    plain = run_check(*words.split())
    for _ in range(2):  # The second replaces the first.
        reported = run_check(*words.split(), "--report", "new/report.html")
        assert (reported.exit_code, reported.stdout) == (plain.exit_code, plain.stdout)
        assert list(Path("new").iterdir()) == [Path("new/report.html")]


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("live.jpg", "one of the files to check"),
        ("link.html", "one of the files to check"),
        ("earlier.html", "one of the files to check"),
        ("attack.jpg", "HTML file"),
        ("report.pdf", "HTML file"),
        ("theirs.html", "not an evidence report"),
        (".", "not a file"),
        ("live.jpg/report.html", "can't be written"),
        (f"{'x' * 300}.html", "can't be written"),
    ],
)
def test_a_bad_destination_is_refused_before_any_check(run_check, report, cause):
    Path("link.html").symlink_to("live.jpg")
    Path("theirs.html").write_text("<p>Notes</p>")
    run_check("wall.jpg", "--report", "earlier.html")
    before = contents()
    outcome = run_check("live.jpg", "earlier.html", "--json", "--report", report)
    assert isinstance(outcome.exception, FacevetError)
    assert cause in str(outcome.exception)
    assert not outcome.stdout
    assert contents() == before


def test_an_interrupted_run_leaves_the_earlier_report(run_check, liveness_model):
    run_check("wall.jpg", "--report", "report.html")
    before, checker = contents(), Checker("liveness", liveness_model)
    report = EvidenceReport("report.html", ["live.jpg"], checker.models)
    with pytest.raises(KeyboardInterrupt), report:
        report.add(checker.check("live.jpg"))
        raise KeyboardInterrupt
    assert contents() == before


@pytest.mark.parametrize("change", [Path.unlink, lambda path: save(path, as_attack(LIVE))])
def test_a_verdict_is_never_shown_with_the_hash_of_other_content(liveness_model, change):
    checker = Checker("liveness", liveness_model)
    with EvidenceReport("report.html", [Path("live.jpg")], checker.models) as report:
        result = checker.check("live.jpg")
        change(Path("live.jpg"))
        report.add(result)
    page = Path("report.html").read_text("utf-8")
    assert "changed while it was being checked" in page
    assert re.findall("[0-9a-f]{64}", page) == [result.liveness.model]
    assert "<img" not in page


def test_a_map_that_fails_does_not_cost_the_verdict(run_check, monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("facevet.report.evidence.exhibits.locate_attack", fail)
    assert run_check("attack.jpg", "--report", "report.html").exit_code == 1
    assert "Not every picture could be made" in Path("report.html").read_text("utf-8")


def test_a_model_without_an_attention_output_has_no_attention_maps(run_check):
    model = write_model(Path("model.onnx"), attention={"input": "face", "grid": 2})
    assert run_check("live.jpg", "--report", "report.html", "--detail", model=model).exit_code == 0
    page = Path("report.html").read_text("utf-8")
    assert "Not every picture" not in page
    assert "Attention rollout" not in page


def test_detail_needs_a_report(run_check):
    assert "Add --report" in str(run_check("live.jpg", "--detail").exception)


def test_a_model_that_averages_does_not_pass_a_short_fake(run_check):
    write_video(Path("clip.mp4"), moving([LIVE] * 12 + [as_attack(LIVE)] * 2), fps=2)
    model = write_model(Path("model.onnx"), pooling={"rule": "mean"})
    outcome = run_check("clip.mp4", "--face", "largest", "--report", "report.html", model=model)
    assert outcome.exit_code == 3
    page = Path("report.html").read_text("utf-8")
    for words in (
        "averages over the whole clip",
        "some frames look like an attack",
        "2 of 14 judged frames reach the attack threshold",
        "Any face but the largest",
        "no measured error rates",
    ):
        assert words in page


def test_a_large_job_holds_no_pictures_in_memory():
    checker = Checker("liveness", write_model(Path("model.onnx"), crop="frame"))
    files = [str(save(Path(f"{number}.jpg"), BLUE_CORNER)) for number in range(MANY + 10)]
    results = list(map(checker.check, files))
    with EvidenceReport("report.html", files, checker.models) as report:
        report.add(results[0])
        tracemalloc.start()
        for result in results[1:]:
            report.add(result)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    page = Path("report.html").read_text("utf-8")
    assert page.count("Heat map: towards attack") == len(files)
    assert held < len(page) / 3


@pytest.mark.parametrize(
    ("pixels", "maps", "runs"),
    [(LIVE, 0, 0), (LIVE // 2 + np.uint8([0, 0, 90]), 0, 10), (BLUE_CORNER, 1, 60)],
)
def test_small_covers_are_tried_only_for_a_map_that_is_shown(pixels, maps, runs, monkeypatch):
    checker = Checker("liveness", write_model(Path("model.onnx"), crop="frame"))
    result, model, calls = (
        checker.check(save(Path("a.png"), pixels)),
        checker.models["liveness"],
        [],
    )
    run = model.run
    monkeypatch.setattr(model, "run", lambda *given: calls.append(given) or run(*given))
    with EvidenceReport("report.html", ["a.png"], checker.models) as report:
        report.add(result)
    assert (Path("report.html").read_text("utf-8").count("Heat map: "), len(calls)) == (maps, runs)


def test_the_bundled_models_are_explained_without_any_extra():
    extras = "torch", "sklearn", "scipy", "matplotlib", "onnx", "yaml", "pandas"
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({extras})); "
        "from facevet.cli.app import main; main()"
    )
    save(Path("portrait.png"), portrait())
    words = "check", "portrait.png", "--report", "report.html", "--detail"
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, check=False)
    assert done.stderr.decode().strip() == "Wrote report.html."
    page = Path("report.html").read_text("utf-8")
    for words in ("Attention rollout", "As heat maps", "Multiplied into the face"):
        assert words in page
