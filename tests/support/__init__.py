"""Helpers that many tests share."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def shared(relative):
    """A path in the real data beside the checkout. Skips the test where it is absent."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path


def run_facevet(*arguments, **options):
    """The real command in its own process."""
    command = [sys.executable, "-m", "facevet", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
