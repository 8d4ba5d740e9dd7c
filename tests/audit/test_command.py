import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from facevet.cli.app import app
from tests.audit.scenes import COPIES, photos, scene
from tests.support import shared
from tests.support.media import portrait, save


def audit(*arguments):
    result = CliRunner().invoke(app, ["audit", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture
def webcam(tmp_path):
    """Real frames of one fixed webcam, earlier ones for training and later ones for testing."""
    for label in ("bona_fide", "attack"):
        frames = sorted(shared(f"data/webcam-screens/{label}").glob("*.jpg"))[::6]
        for number, frame in enumerate(frames):
            folder = tmp_path / "webcam" / ("train" if number < 16 else "test") / label
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(frame, folder / frame.name)
    return tmp_path / "webcam"


def test_clean_webcam_frames_pass(webcam):
    code, output = audit(webcam)
    assert (code, output.splitlines()[0]) == (0, "Samples: 32 in train, 18 in test.")


@pytest.mark.parametrize("kind", ["renamed", "recompressed", "halved"])
def test_a_planted_copy_is_named(webcam, kind):
    COPIES[kind](webcam / "train/attack/012.jpg", webcam / "test/attack/new.jpg")
    code, output = audit(webcam)
    assert code == 1
    assert "'test/attack/new.jpg' (webcam, test) is a copy of 'train/attack/012.jpg'" in output


def test_a_planted_size_shortcut_is_named(webcam):
    for path in webcam.glob("*/attack/*.jpg"):
        Image.open(path).reduce(2).save(path, quality=95)
    code, output = audit(webcam)
    assert code == 1
    assert "size alone predicts the label" in output
    assert "attack, 320 x 240: 25 files" in output
    assert "with 1 finding." in output


@pytest.mark.parametrize("kind", ["renamed", "recompressed", "halved"])
def test_one_picture_under_both_labels(webcam, kind):
    COPIES[kind](webcam / "train/bona_fide/012.jpg", webcam / "train/attack/new.jpg")
    code, output = audit(webcam)
    assert code == 1
    assert "1 picture under both labels" in output


def test_nuaa_shares_people_but_no_pictures():
    code, output = audit(shared("data/nuaa-sample"))
    assert code == 1
    assert "train and test share 9 subjects" in output
    assert "with 1 finding." in output


def test_real_swaps_are_no_copies_of_their_originals(tmp_path):
    for name in ("real/v3.mp4", "fake/vs3.mp4"):
        (tmp_path / name).parent.mkdir()
        shutil.copyfile(shared(f"data/sdfvd-sample/{name}"), tmp_path / name)
    assert audit(tmp_path)[0] == 0


def test_a_swap_too_small_for_a_thumbnail_is_no_copy(tmp_path):
    original = cv2.copyMakeBorder(portrait(), 0, 256, 0, 512, cv2.BORDER_REPLICATE)
    swap = original.copy()
    swap[90:160, 195:255] = cv2.GaussianBlur(swap[90:160, 195:255], (0, 0), 3)
    save(tmp_path / "real/a.png", original)
    save(tmp_path / "fake/b.png", swap)
    assert audit(tmp_path)[0] == 0
    save(tmp_path / "fake/b.png", original, format="JPEG", quality=60)
    assert audit(tmp_path)[0] == 1


def test_a_manifest_is_named_by_its_rows(tmp_path):
    photos(tmp_path, range(3))
    manifest = tmp_path / "list.csv"
    manifest.write_text(
        "path,label,subject,split\n0.jpg,real,ann,train\n1.jpg,fake,bo,train\n2.jpg,real,ann,test\n"
    )
    code, output = audit(manifest)
    assert code == 1
    assert all(part in output for part in ("subject 'ann'", "row 2, train", "row 4, test"))


def test_two_data_sets_without_splits_are_compared(tmp_path):
    photos(tmp_path / "one/real", range(12))
    photos(tmp_path / "two/real", range(12))
    code, output = audit(tmp_path / "one", tmp_path / "two")
    assert (code, output.count("is a copy of")) == (1, 10)
    assert "and 2 more" in output
    assert audit(tmp_path / "one", tmp_path / "two", "--all")[1].count("is a copy of") == 12


def test_a_repeat_within_a_split_is_only_a_note_and_its_name_stays_text(tmp_path):
    photos(tmp_path / "real", range(2))
    save(tmp_path / "real/[red]\x1b[2J\nPassed.png", scene(1))
    code, output = audit(tmp_path)
    assert code == 0
    assert "1 repeated picture" in output
    assert r"[red]\x1b[2J\nPassed.png" in output


def test_an_unreadable_file_is_named_and_nothing_passes(tmp_path):
    photos(tmp_path / "real", range(2))
    (tmp_path / "real/bad.jpg").write_bytes(np.arange(99).tobytes())
    code, output = audit(tmp_path)
    assert code == 2
    assert "real/bad.jpg" in output
    assert "Passed" not in output
