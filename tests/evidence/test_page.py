"""One report of many kinds of file, read in a real browser."""

import hashlib
import os
import re

import pytest

from tests.support.browser import chromium
from tests.support.media import as_attack, head, moving, save, scene, write_video

MARKUP = '<img src=x onerror="document.title=1"><script>a.png'
FORMULA = "=SUM(1,2) {{ 7 * 7 }}.png"
LIVE = scene((head(), 60, 20))


def long_clip(path):
    """Five minutes. The second of two people is fake from 3:20 to 3:23; nobody is there from
    1:00 to 1:20."""
    first, second = head(56), head(48)
    both, fake = (
        scene((first, 0, 5), (other, 130, 10), size=(240, 136))
        for other in (second, as_attack(second))
    )
    frames = [both] * 1200
    frames[800:812] = [fake] * 12
    frames[242:320] = [scene(size=(240, 136))] * 78
    return write_video(path, moving(frames), fps=4)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    (folder / "junk.mp4").write_text("not a video")
    os.mkfifo(folder / "pipe.mp4")
    return {
        "clip": long_clip(folder / "clip.mp4"),
        "markup": save(folder / MARKUP, as_attack(LIVE)),
        "formula": save(folder / FORMULA, LIVE),
        "reversed": save(folder / "a\N{RIGHT-TO-LEFT OVERRIDE}\udce9.png", scene()),
        "dark": save(folder / f"{'long' * 50}.png", LIVE // 4),
        "junk": folder / "junk.mp4",
        "pipe": folder / "pipe.mp4",
        "missing": folder / "missing.jpg",
    }


@pytest.fixture(scope="module")
def page(files, run_check):
    report = files["clip"].with_name("report.html")
    assert run_check(*files.values(), "--report", report).exit_code == 2
    with chromium() as browser:
        page = browser.new_page()
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.goto(report.as_uri())
        yield page


@pytest.fixture(scope="module")
def section(page, files):
    return lambda name: page.locator(f"#file-{list(files).index(name) + 1}")


def text(locator):
    return " ".join(locator.inner_text().split())


def test_a_few_fake_seconds_of_a_long_clip_are_found_and_located(section):
    fake, genuine = section("clip").locator("article").all()
    assert "bona fide" in text(genuine.locator("h4").first)
    assert genuine.locator(".flagged").count() == 0
    assert re.search(r"attack flagged at 3:20\.[02] to 3:22\.[58]", text(fake.locator("h4").first))
    moments = fake.locator(".stills figcaption b").all_inner_texts()
    assert len(moments) >= 4
    assert all("3:20.0" <= moment <= "3:23.0" for moment in moments)
    assert genuine.locator(".stills").count() == 0
    whole, close_up = fake.locator(".timeline").all()
    field, flagged = (whole.locator(part).bounding_box() for part in (".field", ".flagged"))
    assert (flagged["x"] - field["x"]) / field["width"] == pytest.approx(200 / 300, abs=0.01)
    assert close_up.locator(".flagged").bounding_box()["width"] > 5 * flagged["width"]
    assert "No one region accounts for the liveness score" in text(fake)


def test_the_finding_comes_first_and_its_face_is_marked(page, section, files):
    finding = r"The liveness check finds that face 2 looks like a print or a screen at 3:20"
    assert re.match(finding, text(page.locator("h1")))
    assert str(files["clip"]) in text(page.locator(".lede"))
    assert text(section("clip").locator("h3").first).startswith("Face 2 decides the verdict")
    assert section("clip").locator(".scene a").count() == 2
    assert text(section("clip").locator(".scene .decides")) == "2"
    assert section("formula").locator(".decides").count() == 0


def test_the_index_is_sorted_by_verdict(page):
    verdicts = ["attack"] * 2 + ["undetermined"] * 2 + ["unreadable"] * 3 + ["bona fide"]
    assert page.locator(".index .verdict").all_inner_texts() == verdicts


def test_it_says_what_was_not_checked(section):
    said = text(section("clip").locator(".summary"))
    for omission in (
        "Sound.",
        "3D masks, make-up and video injected in place of a camera",
        "the face-swap check was not run",
    ):
        assert omission in said
    assert re.search(r"(598|599|600) of the 1,200 frames", said)
    assert re.search(r"1:00\.[02] to 1:20\.[02], where the liveness model judged no face", said)
    assert "Sound" not in text(section("formula"))


def test_every_file_that_can_be_opened_has_its_hash(section, files):
    for name in files.keys() - {"pipe", "missing"}:
        assert hashlib.sha256(files[name].read_bytes()).hexdigest() in text(section(name))


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("junk", "not a photo or video"),
        ("pipe", "pipe"),
        ("missing", "No such file"),
        ("reversed", "undetermined: no face found"),
        ("dark", "undetermined: the face is too dark"),
    ],
)
def test_a_file_without_a_verdict_has_its_cause(section, name, words):
    assert words in text(section(name))
    assert section(name).locator(".map").count() == 0


def test_quality_stands_beside_the_models_limits(section):
    failed = text(section("dark").locator(".outside"))
    assert failed.startswith("Brightness")
    assert "at least 45" in failed
    assert section("formula").locator(".outside").count() == 0


def test_the_model_comes_with_its_error_rates_and_limits(page, liveness_model):
    said = text(page.locator("#model-liveness"))
    digest = hashlib.sha256(liveness_model.read_bytes()).hexdigest()
    for words in (digest, "<b>held-out</b>", "APCER", "12.3% (interval unknown)", "Wigs are"):
        assert words in said


def test_names_stay_text(page, section, files):
    for name in "markup", "formula":
        assert section(name).locator("h2").inner_text() == str(files[name])
        assert page.get_by_role("link", name=str(files[name]), exact=True).count() == 1
    assert section("reversed").locator("h2").inner_text().endswith(r"a\u202e\udce9.png")
    assert page.locator("script, [onerror]").count() == 0


def test_the_page_needs_nothing_else(page):
    assert [url for url in page.requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")


@pytest.mark.parametrize("width", [320, 700, 1400])
def test_it_fits_the_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
