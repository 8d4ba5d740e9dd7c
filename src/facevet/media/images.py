"""Photos and animated pictures, upright and in sRGB."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, UnidentifiedImageError

from facevet.core.errors import MediaError
from facevet.core.types import Pixels
from facevet.media import limits
from facevet.media.clips import Clip, Frame, Stills
from facevet.media.colour import srgb_pixels
from facevet.media.sources import Source, opened

_FORMATS = ("PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "JPEG2000")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_HEIF_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}
_LEAST_REDUCED_SIDE = 1000
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_image(source: Source) -> Pixels:
    """A picture at full size; of one with several frames or pages, the first."""
    with opened(source) as file:
        image = open_image(file)
        if image is None:
            raise MediaError("It is not a picture in a format that facevet reads.")
        return upright_pixels(image)


def upright_pixels(image: Image.Image) -> Pixels:
    with _decoding():
        if not image.width or not image.height:
            raise MediaError("The picture has no pixels.")
        image.load()  # Some formats turn themselves upright as they load, and drop the tag.
        turn = _UPRIGHT.get(_orientation(image))
        pixels = srgb_pixels(image if turn is None else image.transpose(turn))
    return np.ascontiguousarray(pixels)


def open_image(file: BinaryIO) -> Image.Image | None:
    """Read a picture's header, going by its content. None if it is no picture."""
    with _decoding():
        file.seek(0)
        head = file.read(32)
        if not head:
            raise MediaError("The file is empty.")
        file.seek(0)
        # `Image.open` would refuse the largest phone photos, which are never decoded whole.
        if head.startswith(b"\xff\xd8\xff"):
            jpeg = JpegImagePlugin.JpegImageFile(file)
            limits.refuse_oversize(*jpeg.size, limits.MAX_JPEG_PIXELS)
            return jpeg
        if head[4:8] == b"ftyp" and head[8:12] in _HEIF_BRANDS and b"avif" not in head:
            from pillow_heif import HeifImageFile

            image: Image.Image = HeifImageFile(file)
        else:
            try:
                image = Image.open(file, formats=_FORMATS)
            except UnidentifiedImageError:
                return None
        limits.refuse_oversize(*image.size, limits.MAX_PIXELS)
        return image


def is_animation(image: Image.Image) -> bool:
    with _decoding():
        return image.format in _ANIMATED and getattr(image, "is_animated", False)


def pillow_clip(image: Image.Image) -> Clip:
    limits.refuse_oversize(*image.size, limits.MAX_JPEG_PIXELS)
    if is_animation(image):
        *times, end = _animation_times(image)
        limits.refuse_overlong(len(times), times[-1])
        return _Animation(image, times, end)
    return Stills(lambda _: Frame.of(upright_pixels(image)))


def image_clip(file: BinaryIO, image: Image.Image) -> Clip:
    """The clip of a picture that `open_image` found in `file`."""
    longest = max(image.size)
    reductions = tuple(n for n in (2, 4, 8) if longest / n >= _LEAST_REDUCED_SIDE)
    if image.format != "JPEG" or not reductions:
        return pillow_clip(image)
    size = (image.height, image.width) if _orientation(image) in (5, 6, 7, 8) else image.size
    return Stills(lambda _: Frame.reducible(size, partial(_reduced_jpeg, file), (1, *reductions)))


def _reduced_jpeg(file: BinaryIO, reduction: int) -> Pixels:
    file.seek(0)
    with _decoding():
        image = JpegImagePlugin.JpegImageFile(file)
        image.draft(None, (max(image.width // reduction, 1), max(image.height // reduction, 1)))
    return upright_pixels(image)


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Editors leave broken tags in sound pictures.
        return 1


@dataclass(frozen=True)
class _Animation:
    image: Image.Image
    times: Sequence[float]
    end: float
    is_video = True

    def frames(self, indices: Sequence[int]) -> Iterator[Frame]:
        for index in indices:
            with _decoding():
                self.image.seek(index)
            yield Frame.of(upright_pixels(self.image), index, self.times[index])


def _animation_times(image: Image.Image) -> list[float]:
    """When each frame starts, and when the last one ends."""
    seconds = []
    with _decoding():
        count = getattr(image, "n_frames", 1)
        limits.refuse_overlong(count, 0)
        for index in range(count):
            limits.refuse_oversize(*image.size, limits.MAX_FRAME_PIXELS)
            if count * image.width * image.height > limits.MAX_ANIMATION_PIXELS:
                raise MediaError(
                    f"{count} frames of {image.width} x {image.height} pixels are past the limit "
                    "for an animated picture. Convert it to a video."
                )
            image.seek(index)
            image.load()
            # Browsers show a frame of 10 ms or less for 100 ms.
            milliseconds = image.info.get("duration", 0)
            seconds.append(milliseconds / 1000 if milliseconds > 10 else 0.1)
    return list(accumulate(seconds, initial=0.0))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except MediaError:
        raise
    except Image.DecompressionBombError as error:
        limit = limits.MAX_PIXELS // 10**6
        raise MediaError(f"It is past the limit of {limit} megapixels. Scale it down.") from error
    except MemoryError as error:
        raise MediaError("There is not enough memory to decode it. Scale it down.") from error
    except Exception as error:  # On damaged files, Pillow's readers raise almost anything.
        raise MediaError(f"The picture is damaged or truncated ({error}).") from error
