"""Remakes page.webp: the page with the bundled models, and examples/live.jpg as its camera.

python docs/images/screenshot.py
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
EXAMPLES = ROOT / "examples"
sys.path.insert(0, str(ROOT))

from tests.serve.support import running  # noqa: E402
from tests.support.browser import chromium, fake_camera  # noqa: E402


def main() -> None:
    expect.set_options(timeout=60_000)
    with tempfile.TemporaryDirectory() as folder, running() as client:
        scene = shutil.copy(EXAMPLES / "live.jpg", Path(folder, "scene.mjpeg"))
        with chromium(*fake_camera(scene)) as browser:
            page = browser.new_page(viewport={"width": 1100, "height": 680}, permissions=["camera"])
            page.goto(str(client.base_url))
            page.get_by_role("button", name="Start camera").click()
            page.locator("#picker").set_input_files(
                [EXAMPLES / "print.jpg", EXAMPLES / "screen.jpg"]
            )
            expect(page.locator(".findings > .badge")).to_contain_text(["Attack", "Attack"])
            expect(page.locator("#readings")).to_contain_text("Live")
            camera = page.locator("#camera").bounding_box()
            area = {"x": 0, "y": 0, "width": 1100, "height": camera["y"] + camera["height"] + 14}
            picture = page.screenshot(clip=area, full_page=True)
    Image.open(io.BytesIO(picture)).save(HERE / "page.webp", quality=88)


if __name__ == "__main__":
    main()
