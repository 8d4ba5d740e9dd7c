"""Real browsers. Import the `browser` fixture, a Chromium under Playwright, where it is needed:

from tests.support.browser import browser  # noqa: F401
"""

import json
import shutil
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.support.turning import POSES, jpeg_at

INSTALL = "needs a browser: pip install playwright && playwright install --with-deps chromium"
# Browsers look up their makers' hosts at every start.
_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.aboutwelcome.enabled": False,
    "termsofuse.bypassNotification": True,
}


def fake_camera(video):
    """The arguments that make a Motion JPEG or Y4M file the browser's camera."""
    return "--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}"


@cache
def stand_in_camera():
    """A script that replaces a page's cameras by a person who follows the widget's prompts."""
    poses = [(turn, 0) for turn in (-1, -0.5, 0, 0.5, 1)] + [(0, 0.5), (0, 1)]
    pictures = {f"{t},{c}": b64encode(jpeg_at(t, c)).decode() for t, c in poses}
    source = Path(__file__).with_name("stand_in.js").read_text("utf-8")
    return f"{{\n{source}\nstandIn({json.dumps(pictures)}, {json.dumps(POSES)});\n}}"


def launch(browser_type, *arguments):
    """The Chromium on PATH, or else Playwright's own, started with extra `arguments`."""
    executable = shutil.which("chromium") or browser_type.executable_path
    if not Path(executable).exists():
        pytest.skip(INSTALL)
    return browser_type.launch(executable_path=executable, args=(_OFFLINE, *arguments))


@contextmanager
def firefox(address, profile):
    """Shows one page, which must drive itself: Playwright drives only its own patched Firefox."""
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("needs a browser: install Firefox")
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [executable, "--headless", "--no-remote", "--profile", profile, address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def chromium(*arguments):
    api = pytest.importorskip("playwright.sync_api", reason=INSTALL)
    with api.sync_playwright() as playwright, launch(playwright.chromium, *arguments) as launched:
        yield launched


@contextmanager
def visiting(browser, address, also=(), script=None, permissions=("camera",), **options):
    """Fails on any script error, policy violation, dialog or request to another address."""
    with browser.new_context(permissions=permissions, **options) as context:
        page, problems = context.new_page(), []
        own = (urljoin(str(address), "/"), *map(str, also), "blob:", "data:")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        if script:
            page.add_init_script(script)
        page.goto(str(address))
        yield page
        assert not problems, problems


# One for each module: a thread can run only one Playwright, and no other event loop beside it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched
