import csv
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facevet import FacevetError
from facevet.cli.app import app
from facevet.media.likeness import Signature
from facevet.triage import triage
from facevet.triage.copies import group_copies
from tests.support.media import as_attack, head, moving, portrait, save, scene, write_video

LIVE = scene((head(), 60, 20))
FORMULA = "=HYPERLINK(1).png"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("live.png"), portrait())
    shutil.copy("live.png", "live again.png")
    Image.fromarray(portrait()).resize((400, 400)).save("live small.jpg", quality=70)
    save(Path(FORMULA), as_attack(LIVE))
    save(Path("wall.png"), scene())
    write_video(Path("clip.mp4"), moving([np.roll(LIVE, 60, axis=1)] * 4))
    Path("junk.jpg").write_text("junk")
    Path("notes.txt").write_text("notes")


def table():
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_table_is_sorted_grouped_and_safe_in_a_spreadsheet(model):
    words = ["triage", ".", "--out", "out.csv", "--task", "liveness", "--model", str(model)]
    outcome = CliRunner().invoke(app, words)
    assert outcome.exit_code == 2
    assert "Files: 7 (1 attack, 1 undetermined, 1 error, 4 bona_fide)" in outcome.stdout
    assert "Copies: 1 exact, 1 near." in outcome.stdout
    assert "notes.txt" in outcome.stderr
    rows = table()
    assert [row["path"] for row in rows[:3]] == [f"'{FORMULA}", "wall.png", "junk.jpg"]
    assert float(rows[0]["suspicion"]) > 2 / 3
    grouped = {row["path"] for row in rows if row["group"] == "1"}
    assert grouped == {"live.png", "live again.png", "live small.jpg"}
    assert {row["group"] for row in rows} == {"", "1"}


def test_a_killed_run_resumes_to_the_same_table(checker):
    assert triage(".", "out.csv", checker).resumed == 0
    whole, journal = table(), Path("out.csv.journal")
    lines = journal.read_text().split("\n")
    journal.write_text("\n".join(lines[:5])[:-100])
    Path("out.csv").unlink()
    assert triage(".", "out.csv", checker).resumed == 2
    assert table() == whole
    again = triage(".", "out.csv", checker)
    assert (again.resumed, list(again.skipped)) == (6, ["notes.txt"])


def test_a_changed_file_or_setting_is_checked_again(checker):
    triage(".", "out.csv", checker)
    save(Path("wall.png"), as_attack(portrait()))
    assert triage(".", "out.csv", checker).counts["attack"] == 2
    strict = triage(".", "out.csv", checker, threshold=0)
    assert (strict.resumed, strict.counts["bona_fide"]) == (0, 0)


def test_a_table_that_someone_edited_is_kept(checker):
    triage("live.png", "out.csv", checker)
    edited = Path("out.csv").read_text() + "my remark\n"
    Path("out.csv").write_text(edited)
    with pytest.raises(FacevetError, match="not as triage wrote it"):
        triage("live.png", "out.csv", checker)
    assert Path("out.csv").read_text() == edited
    triage("live.png", "out.csv", checker, overwrite=True)
    assert len(table()) == 1


def test_a_photo_is_decoded_once(checker, monkeypatch):
    Image.fromarray(portrait()).resize((2048, 2048)).save("large.jpg")
    decoders, make = [], Image._getdecoder
    monkeypatch.setattr(Image, "_getdecoder", lambda *how: decoders.append(how[1]) or make(*how))
    triage(["live small.jpg", "live.png", "large.jpg"], "out.csv", checker)
    assert (decoders.count("jpeg"), decoders.count("zip")) == (2, 1)


def test_near_copies_are_found_wherever_they_lie_among_many():
    random = np.random.default_rng(0)
    originals = [cv2.resize(random.uniform(40, 215, (4, 4)), (32, 32)) for _ in range(300)]
    tinted = [one + np.linspace(-0.5, 0.5, 32)[:, None] + 20 for one in originals]
    groups = group_copies(
        [
            Signature(str(number), pixels.astype(np.uint8)[None], 640, 480)
            for number, pixels in enumerate(originals + tinted)
        ]
    )
    assert [row["group"] for row in groups] == [*range(1, 301)] * 2
