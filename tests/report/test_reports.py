import subprocess
import sys

import numpy as np
import pytest

from facevet.evaluation import evaluate, evaluate_scores
from facevet.report.benchmark import write_benchmark_report
from facevet.report.evaluation import write_report
from tests.support.browser import browser  # noqa: F401
from tests.support.media import as_attack, portrait, save
from tests.support.models import write_model
from tests.support.scores import rows_of, write_scores

MARKUP = "<img id=planted src=x onerror=alert(1)>$\\x$ 顔"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    live = np.ascontiguousarray(portrait()[:256, 96:352])
    save(folder / "live.png", live)
    save(folder / "blue.png", as_attack(live))
    save(folder / "model.outputs" / "mean-face.png", live)
    write_scores(folder / "model.outputs" / "search.csv", [{"kernel": MARKUP}])
    rows = [
        {"path": "live.png", "label": "live", "camera": MARKUP},
        {"path": "blue.png", "label": "live", "camera": "a" * 300},
        {"path": "live.png", "label": "spoof", "attack_type": MARKUP},
        {"path": "blue.png", "label": "spoof", "attack_type": "screen"},
    ]
    model = write_model(folder / "model.onnx", name=MARKUP, recipe={"seed": 1234, "name": MARKUP})
    return evaluate(
        model, write_scores(folder / "list.csv", rows), folder / "run #1", by=["camera"]
    )


def opened(browser, path):  # noqa: F811
    """The page at a phone's width, having checked what every report must satisfy."""
    page = browser.new_page(viewport={"width": 360, "height": 700})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert requests == [path.as_uri()]
    assert page.evaluate("[...document.images].every(one => one.naturalWidth > 0 && one.alt)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#planted").count() == 0
    return page


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_an_evaluation_report_stands_alone_and_keeps_text_as_text(browser, run):  # noqa: F811
    page = opened(browser, write_report(run))
    assert page.locator(".tile .value").all_inner_texts() == [
        "100.0%",
        "50.0%",
        "50.0%",
        "50.0%",
        "0.500",
    ]
    counts = {
        "Scores and curves": 3,
        "Attack types": 2,
        "Worst mistakes": 2,
        "Gallery": 4,
        "From the method": 1,
    }
    assert {title: section(page, title).locator("img").count() for title in counts} == counts
    for title in ("Attack types", "By camera", "From the method"):
        assert MARKUP in section(page, title).inner_text()
    repeat = section(page, "To repeat").inner_text()
    assert all(
        fact in repeat
        for fact in ("1234", run.record.model.sha256, run.record.data[0].sha256, "onnxruntime")
    )


def test_a_benchmark_report_compares_runs_and_links_to_each(browser, run):  # noqa: F811
    rows = [{"recipe": MARKUP, "learner.rank": 4, "auc": 0.5, "hter": 0.125, "hter_std": None}]
    path = write_benchmark_report(
        run.folder.parent, "A study", rows, {MARKUP: run.folder}, ["Subjects overlap."]
    )
    page = opened(browser, path)
    assert section(page, "Comparison").locator("td").all_inner_texts() == [
        MARKUP,
        "4",
        "0.500",
        "12.5%",
        "\N{EN DASH}",
    ]
    assert "Subjects overlap." in page.locator(".notes").inner_text()
    page.get_by_role("link").click()
    assert page.url == (run.folder / "report.html").as_uri()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows",
    [
        rows_of("live", [0.5]),
        rows_of("live", [""]) + rows_of("spoof", [""]),
        rows_of("live", [-1e308, 0]) + rows_of("spoof", [1.7e308, 1.7e308], verdict=""),
        rows_of("live", [3], verdict="live") + rows_of("spoof", [3], verdict="live"),
    ],
)
def test_degenerate_scores_still_give_a_report(tmp_path, rows):
    evaluation = evaluate_scores(write_scores(tmp_path / "theirs.csv", rows), tmp_path / "out")
    page = write_report(evaluation).read_text(encoding="utf-8")
    assert "Confusion matrix" in page
    assert "nan%" not in page


def test_the_shared_page_needs_nothing_beyond_the_base_install():
    script = (
        "import sys; from facevet.report.pages import render; assert render('base.html');"
        "print(*{'matplotlib', 'scipy', 'sklearn', 'onnx', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_sample_past_the_limit_on_faces_goes_without_a_picture(run, monkeypatch):
    monkeypatch.setattr("facevet.faces.detection.MAX_FACES", 0)
    assert "data:image/jpeg" not in write_report(run).read_text("utf-8")
