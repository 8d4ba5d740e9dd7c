"""Every form of input, and every part of a file that a viewer can show."""

import base64
import io
import struct
from contextlib import suppress

import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facevet.core.errors import FacevetError, MediaError
from facevet.media.opening import is_still, open_clip, open_source
from facevet.media.sampling import Sampling
from facevet.media.sources import name_of


def flat(level, size=(64, 64), **saved_with):
    image = Image.new("RGB", size, (level,) * 3)
    image.encoderinfo = saved_with
    return image


def encoded(kind, first, *others, **options):
    file = io.BytesIO()
    if kind == "HEIF":
        heif = pillow_heif.HeifFile()
        for image in (first, *others):
            heif.add_from_pillow(image)
        heif.save(file, enc_params={"preset": "ultrafast"}, **options)
    else:
        first.save(file, kind, save_all=bool(others), append_images=others, **options)
    return file.getvalue()


def levels(source, **options):
    """For each clip, the grey of each frame, to the nearest ten."""
    with open_source(source, **options) as clips:
        return [
            [round(frame.pixels.mean(), -1) for frame in clip.frames(range(len(clip.times)))]
            for clip in clips
        ]


def data_url(content, kind="image/png"):
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@pytest.mark.parametrize("kind", ["TIFF", "MPO", "HEIF"])
def test_each_page_is_a_clip(kind):
    content = encoded(kind, flat(50), flat(100, (64, 80)), flat(200))
    assert levels(content) == [[50], [100], [200]]
    assert not is_still(content)
    with open_clip(content, part=1) as clip:
        assert next(clip.frames([0])).height == 80
    with pytest.raises(MediaError, match="number 4"), open_clip(content, part=3):
        pass


@pytest.mark.parametrize("kind", ["TIFF", "MPO"])
def test_a_pillow_image_gives_its_pages_and_stays_on_its_own(kind):
    image = Image.open(io.BytesIO(encoded(kind, flat(50), flat(100), flat(200))))
    image.seek(1)
    assert levels(image) == [[100], [50], [200]]
    assert (image.tell(), image.getpixel((0, 0))) == (1, (100,) * 3)


@pytest.mark.parametrize("kind", ["TIFF", "MPO"])
def test_a_pillow_image_outlives_its_file(kind, tmp_path):
    (tmp_path / "photo").write_bytes(encoded(kind, flat(50), flat(100)))
    with Image.open(tmp_path / "photo") as image:
        image.load()
    assert levels(image) == [[50]]


def test_the_primary_picture_of_a_heif_file_comes_first():
    assert levels(encoded("HEIF", flat(50), flat(200), primary_index=1)) == [[200], [50]]


def test_each_picture_of_an_avif_file_is_a_clip():
    """Alpha is an item of its own, so it becomes a second picture once nothing refers to it."""
    image = flat(50)
    image.putalpha(200)
    content = encoded("AVIF", image)
    assert levels(content) == [[70]]
    apart = content.replace(b"auxl", b"none").replace(b"auxC", b"free")
    assert levels(apart) == levels(Image.open(io.BytesIO(apart))) == [[50], [200]]


def test_an_animated_avif_gives_no_second_clip_of_its_first_frame():
    assert levels(encoded("AVIF", flat(50), flat(200))) == [[50, 200]]


def large_thumbnail():
    content = bytearray(encoded("MPO", flat(50), flat(200)))
    entries = content.index(struct.pack("<I", 0x030000), content.index(b"MPF\0") + 50)
    struct.pack_into("<I", content, entries + 16, 0x010002)
    return bytes(content)


GAIN_MAP = b'<x xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"/>'


@pytest.mark.parametrize(
    "make",
    [
        lambda: encoded("TIFF", flat(50), flat(200, (16, 16), tiffinfo={254: 1})),
        lambda: encoded("HEIF", flat(50, (128, 128)), thumbnails=[64]),
        large_thumbnail,
        lambda: encoded("MPO", flat(50), flat(200, xmp=GAIN_MAP)),
        lambda: encoded("MPO", flat(50), flat(200).convert("L")),
        lambda: encoded("MPO", flat(50), flat(200)).rpartition(b"\xff\xd8\xff")[0],
    ],
    ids=["reduced TIFF", "HEIF thumbnail", "large thumbnail", "gain map", "depth map", "dropped"],
)
def test_what_no_viewer_shows_is_no_clip(make):
    assert levels(make()) == [[50]]
    assert is_still(make())


def test_a_full_page_cannot_hide_as_a_thumbnail():
    assert levels(encoded("TIFF", flat(50), flat(200, tiffinfo={254: 1}))) == [[50], [200]]


def test_the_default_image_of_an_animated_png_is_a_clip_of_its_own():
    content = encoded("PNG", flat(50), flat(100), flat(200), default_image=True)
    assert levels(content) == levels(Image.open(io.BytesIO(content))) == [[100, 200], [50]]


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_each_page_has_its_own_mode_and_orientation(compression):
    turned = flat(100, (64, 32)).convert("L")
    turned.encoderinfo = {"tiffinfo": {274: 6}}
    content = encoded(
        "TIFF", flat(50, (64, 32)), turned, flat(200).quantize(), compression=compression
    )
    with open_source(content) as clips:
        for part, height, level in [
            (1, 64, 100),
            (0, 32, 50),
            (2, 64, 200),
            (1, 64, 100),
            (0, 32, 50),
        ]:
            frame = next(clips[part].frames([0]))
            assert (frame.height, frame.pixels.mean()) == (height, level)


@given(st.sampled_from(["TIFF", "MPO", "PNG", "AVIF"]), st.randoms())
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_of_several_pictures_is_read_or_refused(kind, random):
    pictures = (flat(level, (8, 8)) for level in (50, 100, 200))
    content = bytearray(encoded(kind, *pictures, default_image=True))
    for _ in range(3):
        content[random.randrange(len(content))] = random.randrange(256)
    with suppress(MediaError):
        assert all(levels(content))


def test_too_many_pages_are_refused():
    with pytest.raises(MediaError, match="limit of 100 pages"):
        levels(encoded("TIFF", *(flat(0, (2, 2)) for _ in range(101))))


@pytest.mark.parametrize("kind", ["image/png", "", "video/webm;codecs=vp8,opus"])
def test_a_data_url_is_a_file_without_a_name(kind):
    url = data_url(encoded("PNG", flat(50)), kind)
    assert levels(url) == [[50]]
    assert name_of(url) is None


def test_a_burst_takes_every_form_of_frame(tmp_path):
    png = [encoded("PNG", flat(level)) for level in range(0, 50, 10)]
    (tmp_path / "3").write_bytes(png[3])
    burst = [png[0], io.BytesIO(png[1]), data_url(png[2]), tmp_path / "3", flat(40)]
    assert levels(burst) == [[0, 10, 20, 30, 40]]
    with pytest.raises(MediaError, match=r"Frame 2 .* not a single photo"):
        levels([png[0], encoded("TIFF", flat(0), flat(9))])
    with pytest.raises(FacevetError, match="not int"):
        levels([1, 2])


def test_a_burst_is_sampled_by_its_pixels_whatever_their_form():
    def sampled(burst, order=None):
        with open_source(burst, order) as (clip,):
            return Sampling().select(clip)

    rgb = np.random.default_rng(0).integers(0, 256, (60, 8, 8, 3), np.uint8)
    files = [encoded("PNG", Image.fromarray(pixels)) for pixels in rgb]
    assert sampled(rgb, "rgb") == sampled(rgb[..., ::-1], "bgr") == sampled(files)
    assert sampled(rgb[::-1], "rgb") != sampled(files)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (base64.b64encode(encoded("JPEG", flat(50))).decode(), "looks like base64"),
        (base64.encodebytes(encoded("BMP", flat(50))).decode(), "looks like base64"),
        ("data:image/png;base64," + "?" * 5000, "no valid base64"),
        ("data:,", "no valid base64"),
        ("https://example.org/" + "a" * 300, "fetches nothing"),
        ("a line.\n" * 5000, "too long"),
    ],
    ids=lambda value: value[:12],
)
def test_text_that_is_no_path_gets_its_likely_cause_and_is_not_echoed(text, cause):
    with pytest.raises(MediaError, match=cause) as caught:
        levels(text)
    said = f"{name_of(text)}: {caught.value}"
    assert len(said) < 160
    assert "\n" not in said
