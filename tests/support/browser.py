"""A real Chromium, driven through Playwright. Import the `browser` fixture where it is needed:

from tests.support.browser import browser  # noqa: F401
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

INSTALL = "needs a browser: pip install playwright && playwright install --with-deps chromium"


def fake_camera(video):
    """The arguments that make a Motion JPEG or Y4M file the browser's camera."""
    return "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"


def launch(browser_type, *arguments):
    """The Chromium on PATH, or else Playwright's own, started with extra `arguments`."""
    executable = shutil.which("chromium") or browser_type.executable_path
    if not Path(executable).exists():
        pytest.skip(INSTALL)
    return browser_type.launch(executable_path=executable, args=arguments)


@contextmanager
def chromium(*arguments):
    api = pytest.importorskip("playwright.sync_api", reason=INSTALL)
    with api.sync_playwright() as playwright, launch(playwright.chromium, *arguments) as launched:
        yield launched


# One for each module: a thread can run only one Playwright, and no other event loop beside it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
