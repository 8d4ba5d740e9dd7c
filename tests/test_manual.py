"""The manual's commands and snippets, and the notebook, run as they are written."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from facevet.cli.app import app
from facevet.faces.reasons import REASONS
from facevet.protocols import PROTOCOLS
from tests.support import ROOT, run_facevet
from tests.support.backbones import tiny_vit
from tests.support.media import save
from tests.support.people import picture, write_manifest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FEWEST_TO_CALIBRATE = 60


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page, language="sh"):
    """Those of `console` blocks are not run: they need a server, a cluster or a download."""
    text = re.sub(r"^\$ ", "", "".join(blocks(page, language)), flags=re.M)
    lines = re.findall(r"^ *facevet .*", text.replace("\\\n", "").replace("&&", "\n"), re.M)
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("manual"), []
    for seed in range(2 * FEWEST_TO_CALIBRATE):
        label, attack_type = ("attack", "screen") if seed % 2 else ("bona_fide", "")
        path = save(folder / f"{seed}.png", picture(seed, attack_type))
        rows.append(
            {"path": path, "label": label, "subject": seed // 2, "camera": "AB"[seed // 2 % 2]}
            | {"score": seed % 2 * 0.5 + seed / 1000}
        )
    return rows


@pytest.fixture
def desk(data, tmp_path):
    """A folder with the files that the manual speaks of."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "mine.onnx").symlink_to(ROOT / "src/facevet/bundled/liveness.onnx")
    write_manifest(tmp_path / "theirs.csv", data)
    for name, rows in ("DATA", data), ("my-data", data[:40]):
        write_manifest(tmp_path / name, rows)
    # A folder of a hub model's name stands in for it, so nothing is downloaded.
    tiny_vit(tmp_path / "facebook" / "dinov2-small", patch_size=16)
    return tmp_path


def run_python(code, desk):
    done = subprocess.run([sys.executable, "-c", code], cwd=desk, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [one for one in PAGES if commands(one)], ids=lambda one: one.name)
def test_commands(page, desk):
    own_cache = os.environ | {"FACEVET_CACHE": str(desk / "cache")}
    for words in commands(page):
        done = run_facevet(*words, cwd=desk, env=own_cache)
        allowed = (0, 1) if words[0] in ("check", "triage") else (0,)
        assert done.returncode in allowed, f"{words}: {done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "page", [one for one in PAGES if blocks(one, "python")], ids=lambda one: one.name
)
def test_snippets(page, desk):
    run_python("\n".join(blocks(page, "python")), desk)


def test_the_notebook_ends_in_a_report(desk):
    cells = json.loads((ROOT / "examples" / "walkthrough.ipynb").read_bytes())["cells"]
    run_python("\n".join("".join(one["source"]) for one in cells if "outputs" in one), desk)
    assert "APCER" in (desk / "walkthrough" / "results" / "report.html").read_text("utf-8")


def test_commands_that_are_not_run_have_real_options():
    real = app.commands
    shown = [words for page in PAGES for words in commands(page, "console")]
    assert shown
    for name, *words in shown:
        known = {flag for one in real[name].params for flag in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, name


def test_every_command_reason_and_protocol_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    wanted = [f"facevet {name}" for name in app.commands]
    wanted += [f"`{reason}`" for reason in REASONS]
    wanted += [f"`{name}`" for name in PROTOCOLS if not name[-1].isdigit()]  # Those are a range.
    assert [words for words in wanted if words not in manual] == []


def test_pages_that_the_source_names_exist():
    sources = [
        path
        for folder in ("src", "benchmarks", "tools", "examples")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".js", ".html", ".yaml", ".ipynb")
    ]
    named = {
        name for one in sources for name in re.findall(r"docs/[\w-]+\.md", one.read_text("utf-8"))
    }
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", ROOT / "examples" / "README.md"],
    ids=lambda one: str(one.relative_to(ROOT)),
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ]
