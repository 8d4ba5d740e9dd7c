"""Whether two files show the same picture.

Frames of a fixed webcam, and a swap beside its original, are alike nearly everywhere, so a
perceptual hash calls them equal. What sets a copy apart is that it differs nowhere by more than
compression and resampling explain.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from facevet.audit.signatures import SIDE, Signature

Relation = Callable[[Signature, Signature], bool]

NEAR_PHOTO = 0.04
NEAR_VIDEO = 0.1
"""The largest root-mean-square difference of near copies, as a share of their contrast."""

_LEAST_CONTRAST = 2.0
_FREQUENCIES = 5
_MOST_SHIFT_IN_PIXELS = 1.5
_MOST_BRIGHTENING = 3.0
_PHOTO_PEAK = 4.5
_VIDEO_PEAK = 10.0
_POOR_JPEG_QUALITY = 18


def has_content(signature: Signature) -> bool:
    """Blank pictures all look alike, which says nothing about where they came from."""
    thumbnails = signature.thumbnails
    return thumbnails is not None and thumbnails.std(axis=(1, 2)).max() >= _LEAST_CONTRAST


def descriptor(signature: Signature) -> NDArray[np.float64]:
    """A point that lies no further from another's than the standardised pictures differ.

    It is the 24 lowest frequencies, less the signs that mirroring would flip.
    """
    picture = _standardised(_frames(signature)).mean(axis=0)
    lowest = cv2.dct(picture)[:_FREQUENCIES, :_FREQUENCIES] / SIDE
    lowest[:, 1::2] = np.abs(lowest[:, 1::2])
    return lowest.ravel()[1:]


def is_copy(first: Signature, second: Signature, slack: float = 1.0) -> bool:
    """Whether one is the other renamed, recompressed or resized."""
    if first.sha256 and first.sha256 == second.sha256:
        return True
    ours, theirs = _frames(first), _frames(second)
    difference = ours - theirs
    brightening = difference.mean(axis=(1, 2), keepdims=True)
    excess = np.abs(difference - brightening.clip(-_MOST_BRIGHTENING, _MOST_BRIGHTENING))
    side = min(first.width, first.height, second.width, second.height)
    if (first.width, first.height) != (second.width, second.height):
        # Resizers disagree on where a pixel lies, which shows at edges.
        excess -= np.hypot(*np.gradient(ours, axis=(1, 2))) * _MOST_SHIFT_IN_PIXELS * SIDE / side
    return bool(excess.max() <= slack * _compression_peak(first, second, side))


def is_near_copy(first: Signature, second: Signature) -> bool:
    """A copy, also if mirrored or brightened; a frame in which little has moved; or a swap."""
    if is_copy(first, second):
        return True
    ours, theirs = _standardised(_frames(first)), _standardised(_frames(second))
    difference = min((ours - theirs).std(), (ours - theirs[..., ::-1]).std())
    return bool(difference <= reach(first))


def reach(signature: Signature) -> float:
    return NEAR_VIDEO if signature.frame_rate else NEAR_PHOTO


def _compression_peak(first: Signature, second: Signature, side: int) -> float:
    """The most grey levels by which compression changes a cell of a thumbnail."""
    if first.frame_rate:
        return _VIDEO_PEAK
    # A cell smaller than a JPEG block averages less of the error away.
    peak = _PHOTO_PEAK * max(1, (8 * SIDE / side) ** 0.5)
    if first.jpeg_quality == second.jpeg_quality:
        return peak
    return peak * max(
        1, _POOR_JPEG_QUALITY / min(one.jpeg_quality or 100 for one in (first, second))
    )


def _frames(signature: Signature) -> NDArray[np.float64]:
    return np.asarray(signature.thumbnails, dtype=np.float64)


def _standardised(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    centred = frames - frames.mean(axis=(1, 2), keepdims=True)
    return centred / centred.std()
