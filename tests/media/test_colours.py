"""A picture's colours are those that a viewer shows, however they were stored."""

import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image, PngImagePlugin

from facevet.media.opening import open_source
from tests.support.media import convert, distance, portrait, save

PICTURE = portrait()[40:200:2, 120:344:2]
TAGS = {
    "PQ": ("bt2020", "smpte2084", 9, 16),
    "HLG": ("bt2020", "arib-std-b67", 9, 18),
    "PQ in P3": ("smpte432", "smpte2084", 12, 16),
    "BT.2020": ("bt2020", "bt709", 9, 1),
    "Display P3": ("smpte432", "iec61966-2-1", 12, 13),
}


def shown(source, colour_order=None):
    with open_source(source, colour_order) as (clip,):
        return next(clip.frames([0])).pixels


def stored(tmp_path, name, primaries, transfer, options):
    """zimg converts the colours, and ffmpeg tags them."""
    curve = transfer if transfer == "iec61966-2-1" else "bt709"
    change = f"format=gbrp16le,zscale=tin={curve}:pin=bt709:t={transfer}:p={primaries}:npl=203"
    tags = f"-color_trc {transfer} -color_primaries {primaries}"
    return convert(
        save(tmp_path / "in.png", PICTURE), tmp_path / name, f"-vf {change}{options} {tags}"
    )


@pytest.mark.parametrize("tags", TAGS.values(), ids=TAGS)
@pytest.mark.parametrize("kind", ["PNG", "HEIF", "AVIF", "video"])
def test_colour_tags_are_obeyed(tmp_path, kind, tags):
    primaries, transfer, *codes = tags
    signal = np.fromfile(stored(tmp_path, "raw", *tags[:2], ",format=rgb48le -f rawvideo"), "<u2")
    untagged = Image.fromarray((signal >> 8).astype(np.uint8).reshape(PICTURE.shape))
    path = tmp_path / "picture"
    if kind == "PNG":
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([*codes, 0, 1]))
        untagged.save(path, kind, pnginfo=chunks)
    elif kind == "HEIF":
        nclx = {"color_primaries": codes[0], "transfer_characteristics": codes[1]}
        size = untagged.size
        pillow_heif.encode("RGB;16", size, signal.tobytes(), path, quality=-1, chroma=444, **nclx)
    else:
        coding = {"AVIF": "libaom-av1 -cpu-used 8 -crf 0 -f avif", "video": "libx264 -qp 0 -f mp4"}
        to_yuv = ",zscale=m=bt709:r=limited,format=yuv444p10le -colorspace bt709"
        stored(tmp_path, path.name, primaries, transfer, f"{to_yuv} -c:v {coding[kind]}")
    error = distance(shown(path), PICTURE)
    assert error < min(5, distance(np.asarray(untagged), PICTURE) * 0.8)
    if kind in ("PNG", "AVIF"):
        with Image.open(path) as image:
            assert distance(shown(image), PICTURE) == distance(shown(image), PICTURE) == error


def half_hidden():
    """With the picture as it is shown: the left half grey."""
    alpha = np.full(PICTURE.shape[:2], 255, np.uint8)
    alpha[:, :56] = 0
    return np.dstack([PICTURE, alpha]), np.where(alpha[..., None], PICTURE, 128)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("PNG", "RGBA"),
        ("PNG", "LA"),
        ("PNG", "P"),
        ("GIF", "RGBA"),
        ("TIFF", "RGBA"),
        ("WEBP", "RGBA"),
        ("AVIF", "RGBA"),
    ],
)
def test_transparent_pixels_are_not_shown(kind, mode):
    rgba, expected = half_hidden()
    file = io.BytesIO()
    Image.fromarray(rgba).convert(mode).save(file, kind, exact=True, quality=95)
    for source in (file, Image.open(io.BytesIO(file.getvalue()))):
        pixels = shown(source)
        assert distance(pixels[:, :56], expected[:, :56]) < 1
        assert distance(pixels[:, 56:, 1], expected[:, 56:, 1]) < 12


@pytest.mark.parametrize(("mode", "colour"), [("RGB", (9, 9, 9)), ("L", 9), ("I;16", 999)])
def test_a_transparent_colour_is_not_shown(mode, colour):
    file = io.BytesIO()
    Image.new(mode, (8, 8), colour).save(file, "PNG", transparency=colour)
    assert (shown(file) == 128).all()


def test_an_arrays_fourth_channel_is_its_alpha():
    rgba, expected = half_hidden()
    assert distance(shown(rgba, "rgb"), expected) == 0
    assert distance(shown(rgba[..., [2, 1, 0, 3]], "bgr"), expected) == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("v.mov", "-c:v png"),
        ("prores.mov", "-c:v prores_ks -pix_fmt yuva444p10le"),
        ("vp8.webm", "-c:v libvpx -auto-alt-ref 0 -b:v 2M"),
        ("vp9.webm", "-c:v libvpx-vp9 -pix_fmt yuva420p -b:v 2M"),
    ],
)
def test_a_videos_transparent_pixels_are_not_shown(tmp_path, name, options):
    rgba, expected = half_hidden()
    video = convert(save(tmp_path / "in.png", rgba), tmp_path / name, options)
    assert distance(shown(video), expected) < 4
