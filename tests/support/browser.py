"""A real Chromium, driven through Playwright. Import the `browser` fixture where it is needed:

from tests.support.browser import browser  # noqa: F401
"""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

INSTALL = "needs a browser: pip install playwright && playwright install --with-deps chromium"


@contextmanager
def chromium(*arguments):
    """The Chromium on PATH, or else Playwright's own, started with extra `arguments`."""
    api = pytest.importorskip("playwright.sync_api", reason=INSTALL)
    with api.sync_playwright() as playwright:
        executable = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(executable).exists():
            pytest.skip(INSTALL)
        launched = playwright.chromium.launch(executable_path=executable, args=arguments)
        yield launched
        launched.close()


# One for each module: a thread can run only one Playwright, and no other event loop beside it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
