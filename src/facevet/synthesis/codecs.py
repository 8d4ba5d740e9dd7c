"""What storing a picture does to it."""

import io

import av
import numpy as np
from PIL import Image

from facevet.core.types import Pixels
from facevet.synthesis.chance import Chance


def as_photo(pixels: Pixels, chance: Chance) -> Pixels:
    # WebP smears where JPEG blocks.
    options = {"format": "WEBP", "method": 0} if chance.happens(0.3) else {"format": "JPEG"}
    encoded = io.BytesIO()
    quality = round(100 - chance.log_between(5, 70))
    Image.fromarray(pixels).save(encoded, quality=quality, **options)
    return np.asarray(Image.open(encoded))


def as_video(pixels: Pixels, chance: Chance) -> Pixels:
    """A square picture as an H.264 key frame, which wipes out skin texture as a swapper does."""
    side = len(pixels)
    even = np.pad(pixels, ((0, side % 2), (0, side % 2), (0, 0)), "edge")
    encoder = av.VideoCodecContext.create("libx264", "w")
    decoder = av.VideoCodecContext.create("h264", "r")
    encoder.width = encoder.height = len(even)
    encoder.pix_fmt = "yuv420p"
    encoder.thread_count = decoder.thread_count = 1
    encoder.options = {"qp": str(chance.whole(22, 40)), "preset": "veryfast"}
    packets = encoder.encode(av.VideoFrame.from_ndarray(even, "rgb24")) + encoder.encode()
    [frame] = [frame for packet in [*packets, None] for frame in decoder.decode(packet)]
    return np.asarray(frame.to_ndarray(format="rgb24")[:side, :side], np.uint8)
