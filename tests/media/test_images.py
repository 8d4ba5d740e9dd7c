import io
import os
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps

from facevet.core.errors import MediaError
from facevet.media.folders import find_media, list_files
from facevet.media.images import read_image
from facevet.media.opening import is_still, open_clip
from facevet.media.sampling import Sampling
from tests.support import media
from tests.support.media import portrait, read_frames, save

PICTURE = portrait()[:240, 80:400]
UNDO_ORIENTATION = {
    1: lambda p: p,
    2: np.fliplr,
    3: lambda p: np.rot90(p, 2),
    4: np.flipud,
    5: lambda p: p.transpose(1, 0, 2),
    6: np.rot90,
    7: lambda p: np.rot90(p, 2).transpose(1, 0, 2),
    8: lambda p: np.rot90(p, -1),
}
BEST = {"JPEG": {"quality": 98}, "WEBP": {"quality": 98, "method": 0}, "HEIF": {"quality": 90}}


def distance(pixels, expected=PICTURE):
    return media.distance(pixels, expected)


def encoded(image, kind, **options):
    file = io.BytesIO()
    if kind == "HEIF":
        size, content = image.size, image.tobytes()
        pillow_heif.encode(
            "RGB", size, content, file, enc_params={"preset": "ultrafast"}, **options
        )
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def tagged(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("orientation", UNDO_ORIENTATION)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_every_orientation_comes_out_upright(kind, orientation):
    stored = Image.fromarray(UNDO_ORIENTATION[orientation](PICTURE))
    assert distance(read_image(encoded(stored, kind, exif=tagged(orientation)))) < 4


@pytest.mark.parametrize("kind", ["WEBP", "AVIF", "HEIF"])
def test_formats_with_a_rotation_of_their_own_are_turned_once(kind):
    stored = Image.fromarray(np.rot90(PICTURE))
    assert distance(read_image(encoded(stored, kind, exif=tagged(6).tobytes()))) < 6


@pytest.mark.parametrize(
    ("mode", "kind", "options"),
    [
        ("RGBA", "PNG", {}),
        ("P", "PNG", {"transparency": b"\xff" * 256}),
        ("P", "GIF", {}),
        ("CMYK", "JPEG", {}),
        ("CMYK", "TIFF", {}),
        ("RGB", "JPEG", {"progressive": True}),
        ("RGB", "MPO", {"save_all": True, "append_images": [Image.new("L", (64, 48))]}),
        ("RGB", "BMP", {}),
        ("RGB", "PPM", {}),
        ("RGB", "JPEG2000", {}),
        ("RGB", "PNG", {"exif": b"Exif\0\0broken tags"}),
        ("RGB", "JPEG", {"icc_profile": b"not a profile"}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_ordinary_pictures_give_the_clean_pixels(mode, kind, options):
    image = Image.fromarray(PICTURE)
    content = encoded(image.quantize() if mode == "P" else image.convert(mode), kind, **options)
    (frame,) = read_frames(content)
    assert distance(frame.pixels) < 4
    assert is_still(content)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("grey", [False, True])
def test_sixteen_bits_are_scaled_not_clipped(suffix, grey):
    expected = np.dstack([PICTURE[..., 1]] * 3) if grey else PICTURE
    deep = (expected[..., 0] if grey else expected[..., ::-1]).astype(np.uint16) * 257
    assert distance(read_image(cv2.imencode(suffix, deep)[1].tobytes()), expected) == 0


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
PRIMARIES = {
    "BT.2020": [(0.673, 0.279, 0), (0.166, 0.675, 0.03), (0.125, 0.046, 0.795)],
    "Display P3": [(0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
}


def in_gamut(image, gamut):
    """The picture as it is stored with that ICC profile, and the profile."""
    profile = bytearray(SRGB.tobytes())
    for tag, primary in zip((b"rXYZ", b"gXYZ", b"bXYZ"), PRIMARIES[gamut], strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in primary))
    return ImageCms.profileToProfile(image, SRGB, io.BytesIO(profile)), bytes(profile)


@pytest.mark.parametrize(("gamut", "least_shift"), [("BT.2020", 2), ("Display P3", 1)])
def test_a_wide_gamut_picture_is_brought_to_srgb(gamut, least_shift):
    stored, profile = in_gamut(Image.fromarray(PICTURE), gamut)
    assert distance(np.asarray(stored)) > least_shift
    shown = read_image(encoded(stored, "PNG", icc_profile=profile))
    assert distance(shown) < min(0.7, distance(np.asarray(stored)) / 3)


def test_an_srgb_profile_changes_nothing():
    content = encoded(Image.fromarray(PICTURE), "PNG", icc_profile=SRGB.tobytes())
    assert distance(read_image(content)) == 0


def test_a_large_jpeg_offers_upright_reduced_copies():
    stored = Image.fromarray(np.rot90(PICTURE)).resize((1500, 2001))
    content = encoded(stored, "JPEG", exif=tagged(6))
    with open_clip(content) as clip:
        (frame,) = clip.frames([0])
        assert (frame.width, frame.height, frame.reductions) == (2001, 1500, (1, 2))
        assert frame.coarsest().shape == (750, 1001, 3)
        whole = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
        assert np.array_equal(frame.coarsest(1.9), whole)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
def test_a_large_photo_offers_reduced_copies_that_are_upright_and_in_srgb(kind):
    upright = Image.fromarray(PICTURE).resize((2002, 300))
    stored, profile = in_gamut(upright.transpose(Image.Transpose.ROTATE_90), "BT.2020")
    content = encoded(
        stored, kind, exif=tagged(6).tobytes(), icc_profile=profile, **BEST.get(kind, {})
    )
    with open_clip(content) as clip:
        (frame,) = clip.frames([0])
        assert (frame.width, frame.height, frame.reductions) == (2002, 300, (1, 2))
        assert distance(frame.coarsest(), np.asarray(upright.reduce(2))) < 2
        assert np.array_equal(frame.coarsest(1.9), read_image(content))


@pytest.mark.parametrize(
    ("mode", "colour", "options"),
    [("RGBA", (9, 9, 9, 0), {}), ("RGB", (9, 9, 9), {"transparency": (9, 9, 9)})],
)
def test_a_reduced_copy_shows_nothing_of_transparent_pixels(mode, colour, options):
    striped = Image.new(mode, (2000, 2), colour)
    striped.paste("white", (0, 0, 2000, 1))
    with open_clip(encoded(striped, "PNG", **options)) as clip:
        assert next(clip.frames([0])).coarsest().mean() == pytest.approx((255 + 128) / 2, abs=1)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
def test_an_animation_is_a_video_with_its_own_times(kind):
    first, *others = (Image.new("RGB", (32, 32), (level,) * 3) for level in (0, 100, 200))
    content = encoded(first, kind, save_all=True, append_images=others, duration=[200, 500, 100])
    frames = list(read_frames(content, Sampling(mode="all")))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.2, 0.7])
    assert [frame.pixels.mean() for frame in frames] == pytest.approx([0, 100, 200], abs=2)
    assert not is_still(content)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF"])
def test_a_truncated_picture_is_an_error(kind):
    content = encoded(Image.fromarray(PICTURE[:96, :96]), kind)
    for length in (20, len(content) // 2, len(content) * 9 // 10):
        with pytest.raises(MediaError, match="truncated"):
            list(read_frames(content[:length]))


@pytest.mark.parametrize("side", [11_500, 60_000])
@pytest.mark.filterwarnings("ignore")
def test_a_tiny_file_of_gigapixels_is_refused_by_its_header(side):
    content = bytearray(encoded(Image.new("1", (8, 8)), "PNG"))
    struct.pack_into(">II", content, 16, side, side)
    struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    with pytest.raises(MediaError, match="limit of 120 megapixels"):
        read_image(bytes(content))


def test_an_animation_has_the_length_limit_of_a_video():
    first, *others = (Image.new("L", (2, 2), level) for level in range(40))
    content = encoded(first, "GIF", save_all=True, append_images=others, duration=600_000)
    with pytest.raises(MediaError, match="limit of 6 hours"):
        list(read_frames(content))


def test_float_pixels_are_refused():
    with pytest.raises(MediaError, match="floats"):
        read_image(encoded(Image.new("F", (8, 8)), "TIFF"))


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP"]), st.randoms())
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_picture_is_read_or_refused(kind, random):
    content = bytearray(encoded(Image.fromarray(PICTURE[:24, :24]), kind))
    for _ in range(4):
        content[random.randrange(min(len(content), 300))] = random.randrange(256)
    try:
        frames = list(read_frames(bytes(content)))
    except MediaError:
        return
    assert frames[0].pixels.shape[2] == 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX files")
def test_what_is_no_regular_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    (tmp_path / "empty.jpg").touch()
    causes = {"pipe.jpg": "pipe", "loop.jpg": "links", "empty.jpg": "empty", "no.jpg": "No such"}
    for name, cause in causes.items():
        with pytest.raises(MediaError, match=cause):
            list(read_frames(tmp_path / name))


def test_a_folder_gives_its_media_once_and_in_order(tmp_path):
    for name in ("b/顔 é.JPG", "a.png", "bare", "photo.dat", ".hidden/c.jpg", "._a.png"):
        save(tmp_path / name, PICTURE[:8, :8], format="JPEG")
    (tmp_path / "notes.txt").write_text("BM is not a bitmap")
    (tmp_path / "b" / "again").symlink_to(tmp_path)
    found = [path.relative_to(tmp_path).as_posix() for path in find_media(tmp_path)]
    assert found == ["a.png", "b/顔 é.JPG", "bare", "photo.dat"]
    files, left_out = list_files([str(tmp_path), "named.txt"])
    assert files == [*map(str, find_media(tmp_path)), "named.txt"]
    assert left_out == [str(tmp_path / "notes.txt")]
