"""Checks photos and videos with the `facevet` command that is installed beside this Python."""

import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pillow_heif
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"
WORK = Path(sys.argv[1])


def filmed(photo: Path, name: str, codec: str) -> Path:
    """The photo as a shaky clip, with a title that is not UTF-8."""
    pixels, path = np.asarray(Image.open(photo)), WORK / name
    height, width = (side // 2 * 2 - 16 for side in pixels.shape[:2])
    with av.open(str(path), "w") as container:
        container.metadata["title"] = "cafXX"
        stream = container.add_stream(codec, rate=10, options={"crf": "10"})
        stream.height, stream.width = height, width
        for step in range(15):
            view = np.ascontiguousarray(pixels[step : step + height, step : step + width])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(view, format="rgb24")))
        container.mux(stream.encode())
    path.write_bytes(path.read_bytes().replace(b"cafXX", b"caf\xe9\xff"))
    return path


def expect(verdict: str, code: int, *files: Path) -> None:
    command = [Path(sys.executable).with_name("facevet"), "check", "--json", *files]
    ended = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    verdicts = [json.loads(line)["verdict"] for line in ended.stdout.splitlines()]
    assert (verdicts, ended.returncode) == ([verdict] * len(files), code), ended


live, screen = EXAMPLES / "live.jpg", EXAMPLES / "screen.jpg"
pillow_heif.from_pillow(Image.open(live)).save(WORK / "live.heic", quality=90)
expect("bona_fide", 0, live, WORK / "live.heic", filmed(live, "live.mp4", "libx264"))
expect("attack", 1, screen, filmed(screen, "screen.webm", "libvpx-vp9"))
print(f"The base install works on Python {sys.version.split()[0]}, with PyAV {av.__version__}.")
