"""Photos and videos made from a public-domain portrait."""

import shutil
import subprocess
from functools import cache

import av
import imageio_ffmpeg
import numpy as np
from PIL import Image
from skimage import data

from facevet.media.clips import Frame
from facevet.media.opening import open_clip
from facevet.media.sampling import Sampling


@cache
def portrait():
    """512 x 512, with one face about 90 pixels wide near (180, 60)."""
    pixels = data.astronaut()
    pixels.flags.writeable = False
    return pixels


def as_attack(pixels):
    """What the models of `tests.support.models` call an attack: red and blue swapped."""
    return np.ascontiguousarray(pixels[..., ::-1])


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def write_video(path, frames, fps=10, codec="libx264"):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"preset": "superfast", "crf": "18"} if codec == "libx264" else {}
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=fps, options=options)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuv420p"
        for pixels in frames:
            frame = av.VideoFrame.from_ndarray(np.array(pixels), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def convert(source, target, options, before=""):
    """With the system's ffmpeg, or else the one that the `dev` extra brings."""
    ffmpeg = shutil.which("ffmpeg") or imageio_ffmpeg.get_ffmpeg_exe()
    command = [ffmpeg, "-v", "error", *before.split(), "-i", source, *options.split(), target]
    subprocess.run(command, check=True, capture_output=True)
    return target


def read_frames(source, sampling=None):
    """The sampled frames of a video, or the one of a photo, at full size."""
    with open_clip(source) as clip:
        for frame in clip.frames((sampling or Sampling()).select(clip)):
            yield Frame.of(frame.pixels, frame.index, frame.time)


def distance(pixels, expected):
    assert pixels.shape == expected.shape
    assert pixels.dtype == np.uint8
    return np.abs(pixels.astype(int) - expected).mean()


def head(width=90):
    """The portrait's head and shoulders, scaled so that the face is about `width` pixels wide."""
    side = round(200 * width / 93)
    return np.asarray(Image.fromarray(portrait()[20:220, 124:324]).resize((side, side)))


def scene(*placed, size=(320, 240)):
    """A grey picture with each (pixels, x, y) pasted in."""
    canvas = Image.new("RGB", size, (110, 110, 110))
    for pixels, x, y in placed:
        canvas.paste(Image.fromarray(pixels), (x, y))
    return np.asarray(canvas)


def moving(frames):
    """The frames, swaying by a few pixels: one picture repeated would be a frozen video."""
    sways = np.random.default_rng(0).integers(0, 4, (len(frames), 2))
    sways[:, 0] += 4 * (np.arange(len(frames)) % 2)
    return [np.roll(frame, sway, axis=(1, 0)) for frame, sway in zip(frames, sways, strict=True)]
