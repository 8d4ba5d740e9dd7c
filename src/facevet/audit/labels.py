"""One picture under both labels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facevet.audit.findings import Finding, counted, name_row
from facevet.audit.leaks import Rows
from facevet.audit.likeness import is_copy
from facevet.audit.signatures import Signature, signed_frames, thumbnail
from facevet.core.types import Pixels, Sample
from facevet.faces.detection import detect_faces
from facevet.media.opening import open_clip

# Compression shows more in a face than in the whole picture, though far less than a swap does.
_SLACK = 1.5


def find_both_labels(rows: Rows) -> Iterator[Finding]:
    attacks, bona_fide = (
        [index for index, sample in enumerate(rows.samples) if sample.label == label]
        for label in ("attack", "bona_fide")
    )
    cases = tuple(
        f"attack {name_row(rows.samples[attack])} is a copy of "
        f"bona_fide {name_row(rows.samples[original])}"
        for attack, original in rows.matcher.matches(attacks, bona_fide, is_copy).items()
        if not _is_swap(rows, attack, original)
    )
    if cases:
        yield Finding(
            "both_labels",
            f"The data have {counted(len(cases), 'picture')} under both labels.",
            cases,
            "Look at each, and remove the one whose label is wrong.",
        )


def _is_swap(rows: Rows, attack: int, original: int) -> bool:
    """A swap changes only the face, which may be too small to show in a thumbnail."""
    fake, real = rows.samples[attack], rows.samples[original]
    ours, theirs = rows.signatures[original], rows.signatures[attack]
    if ours.sha256 == theirs.sha256:
        return False
    # A research set says itself which fake was made from which video.
    if fake.layout and fake.recording and fake.recording == real.recording:
        return True
    for first, second in zip(_frames(real), _frames(fake), strict=True):
        for face in detect_faces(first):
            x, y, width, height = face.box
            corners = np.array([[x, y], [x + width, y + height]]) / first.shape[1::-1]
            if not is_copy(_part(ours, first, corners), _part(theirs, second, corners), _SLACK):
                return True
    return False


def _frames(sample: Sample) -> list[Pixels]:
    with open_clip(sample.path) as clip:
        return [frame.pixels for frame in signed_frames(clip)]


def _part(whole: Signature, pixels: Pixels, corners: np.ndarray) -> Signature:
    """The signature of a rectangle, whose corners are shares of the width and height."""
    left, top, right, bottom = (corners.clip(0, 1) * pixels.shape[1::-1]).ravel()
    return replace(
        whole,
        thumbnails=thumbnail(pixels, (left, top, right, bottom))[None],
        width=max(round(right - left), 1),
        height=max(round(bottom - top), 1),
    )
