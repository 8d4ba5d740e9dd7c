"""Exit code 1 means an attack, so no failure may end with it."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import ROOT, run_facevet
from tests.support.media import portrait, write_video


@pytest.mark.parametrize("error", ["TypeError", "EOFError", "ModuleNotFoundError"])
def test_an_unexpected_error_exits_with_2(error, tmp_path, monkeypatch):
    video = write_video(tmp_path / "clip.mp4", [portrait()[:64, :64]])
    (tmp_path / "av.py").write_text(f"raise {error}('a broken library')")
    monkeypatch.setenv(
        "PYTHONPATH", str(tmp_path), prepend=os.pathsep if os.getenv("PYTHONPATH") else None
    )
    ended = run_facevet("check", video)
    assert ended.returncode == 2
    assert "a broken library" in ended.stderr


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_leaves_is_no_attack(options):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "facevet", "check", *options, ROOT / "examples" / "live.jpg"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert ended.returncode == 2


def test_an_interrupt_is_no_attack():
    command = [sys.executable, "-m", "facevet", "session", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        running.stdin.write(os.fsencode(ROOT / "examples" / "live.jpg") + b"\n")
        running.stdin.flush()
        assert running.stdout.readline()
        running.send_signal(signal.SIGINT)
        assert running.wait() == 130
