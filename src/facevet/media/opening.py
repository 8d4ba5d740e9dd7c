"""Telling a photo from a video by its content, never by its name."""

from collections.abc import Iterator
from contextlib import contextmanager

from facevet.core.errors import MediaError
from facevet.media.clips import Clip, Frame
from facevet.media.images import image_clip, is_animation, open_image
from facevet.media.sampling import Sampling
from facevet.media.sources import Source, opened


@contextmanager
def open_clip(source: Source, threads: int = 1) -> Iterator[Clip]:
    """The frames of a photo or video. They can be decoded until the block ends."""
    with opened(source) as file:
        image = open_image(file)
        if image is not None:
            yield image_clip(file, image)
        else:
            from facevet.media.video import Video

            yield Video(file, threads)


def read_frames(source: Source, sampling: Sampling | None = None) -> Iterator[Frame]:
    """The sampled frames of a video, or the one of a photo, at full size."""
    with open_clip(source) as clip:
        for frame in clip.frames((sampling or Sampling()).select(clip.times, clip.end)):
            yield Frame.of(frame.pixels, frame.index, frame.time)


def is_still(source: Source) -> bool:
    """Whether the header is that of a single picture, which is quick work."""
    try:
        with opened(source) as file:
            image = open_image(file)
            return image is not None and not is_animation(image)
    except MediaError:
        return False
