"""What two splits have in common, and pictures that stand under both labels."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from facevet.audit.copies import Matcher, read_signatures
from facevet.audit.findings import Finding, counted, name_row
from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.datasets import local_name
from facevet.faces.geometry import overlap
from facevet.media.clips import Frame
from facevet.media.likeness import Signature, is_copy, is_near_copy, signed_frames, thumbnail
from facevet.media.opening import open_clip
from facevet.pipeline.stream import FaceStream
from facevet.protocols.folds import Overlap

_KEEP_ONE = "Keep each in one split only, and remove its other rows."
# Compression shows more in a face than in the whole picture, though far less than a swap does.
_SLACK = 1.5
_SAME_FACE = 0.2
"""The least intersection over union of two stated boxes."""


@dataclass(frozen=True)
class Rows:
    """Samples with their signatures, and which of them each split holds."""

    samples: Sequence[Sample]
    signatures: Sequence[Signature]
    splits: Mapping[str, Sequence[int]]
    matcher: Matcher

    @classmethod
    def read(cls, splits: Mapping[str, Sequence[Sample]]) -> Self:
        samples: list[Sample] = []
        indices = {}
        for name, part in splits.items():
            indices[name] = range(len(samples), len(samples) + len(part))
            samples += part
        signatures = read_signatures(samples)
        return cls(samples, signatures, indices, Matcher(signatures))


def refuse_leaks(
    splits: Mapping[str, Sequence[Sample]], known_overlaps: Collection[Overlap] = ()
) -> list[str]:
    """Raise a `DataError` that names the rows if splits share a file, copy, recording or subject.

    What an official protocol is known to share passes, and so do near copies, which need not come
    from one recording. Each comes back as a sentence for the report.
    """
    filled = {name: samples for name, samples in splits.items() if samples}
    if len(filled) < 2:
        return []
    leaks = list(find_leaks(Rows.read(filled)))
    refused = [leak for leak in leaks if leak.kind not in (*known_overlaps, "near_copy")]
    if refused:
        raise DataError(
            "The splits overlap, which would flatter every figure. "
            "`facevet audit --all` lists every case.\n"
            + "\n".join(leak.describe() for leak in refused)
        )
    return [f"Overlap: {leak.summary}" for leak in leaks]


def find_leaks(rows: Rows) -> Iterator[Finding]:
    for first, second in combinations(rows.splits, 2):
        yield from _shared_pictures(rows, first, second)
        yield from _shared_names(rows, first, second, "recording", _recordings)
        yield from _shared_names(rows, first, second, "subject", lambda sample: sample.subjects)


def _shared_pictures(rows: Rows, first: str, second: str) -> Iterator[Finding]:
    ours, theirs = rows.splits[first], rows.splits[second]
    our_paths = {rows.samples[i].path: i for i in ours}
    files = {i: our_paths[path] for i in theirs if (path := rows.samples[i].path) in our_paths}
    copies = rows.matcher.matches([i for i in theirs if i not in files], ours, is_copy)
    rest = [i for i in theirs if i not in files and i not in copies]
    near_copies = rows.matcher.matches(rest, ours, is_near_copy)

    def cases(pairs: Mapping[int, int], verb: str) -> tuple[str, ...]:
        return tuple(
            f"{name_row(rows.samples[later], second)} {verb} "
            f"{name_row(rows.samples[earlier], first)}"
            for later, earlier in pairs.items()
        )

    if files:
        summary = f"{first} and {second} share {counted(len(files), 'file')}."
        yield Finding("file", summary, cases(files, "is also"), _KEEP_ONE)
    if copies:
        summary = f"{second} has {counted(len(copies), 'file')} with a copy in {first}."
        yield Finding("copy", summary, cases(copies, "is a copy of"), _KEEP_ONE)
    if near_copies:
        yield Finding(
            "near_copy",
            f"{second} has {counted(len(near_copies), 'file')} with a near copy in {first}.",
            cases(near_copies, "is nearly the same as"),
            "Keep the frames of a recording, and a swap with its original, in one split.",
        )


def _shared_names(
    rows: Rows, first: str, second: str, kind: Overlap, names_of: Callable[[Sample], Iterable[str]]
) -> Iterator[Finding]:
    holders: dict[str, dict[str, list[Sample]]] = {
        split: defaultdict(list) for split in (first, second)
    }
    for split, by_name in holders.items():
        for index in rows.splits[split]:
            for name in names_of(rows.samples[index]):
                by_name[name].append(rows.samples[index])

    def listed(name: str, split: str) -> str:
        sample, *others = holders[split][name]
        return name_row(sample, split) + (f" with {len(others):,} more" if others else "")

    cases = tuple(
        f"{kind} {local_name(name)!r}: {listed(name, first)}; {listed(name, second)}"
        for name in holders[first]
        if name in holders[second]
    )
    if cases:
        summary = f"{first} and {second} share {counted(len(cases), kind)}."
        yield Finding(kind, summary, cases, f"Move all rows of each {kind} into one split.")


def _recordings(sample: Sample) -> list[str]:
    return [sample.recording] if sample.recording else []


def find_both_labels(rows: Rows) -> Iterator[Finding]:
    attacks, bona_fide = (
        [index for index, sample in enumerate(rows.samples) if sample.label == label]
        for label in ("attack", "bona_fide")
    )
    cases = tuple(
        f"attack {name_row(rows.samples[attack])} is a copy of "
        f"bona_fide {name_row(rows.samples[original])}"
        for attack, original in rows.matcher.matches(attacks, bona_fide, is_copy).items()
        if not _differ_in_face(rows, attack, original)
    )
    if cases:
        yield Finding(
            "both_labels",
            f"The data have {counted(len(cases), 'picture')} under both labels.",
            cases,
            "Look at each, and remove the one whose label is wrong.",
        )


def _differ_in_face(rows: Rows, attack: int, original: int) -> bool:
    """Two rows may state different faces of a picture. And a swap changes only the face, which
    may be too small to show in a thumbnail."""
    fake, real = rows.samples[attack], rows.samples[original]
    ours, theirs = rows.signatures[original], rows.signatures[attack]
    if ours.sha256 == theirs.sha256:
        return bool(fake.face and real.face and overlap(fake.face.box, real.face.box) < _SAME_FACE)
    # A research set says itself which fake was made from which video.
    if fake.layout and fake.recording and fake.recording == real.recording:
        return True
    for first, second in zip(_frames(real), _frames(fake), strict=True):
        for seen in FaceStream(real.face).see(first):
            x, y, width, height = seen.face.box
            corners = np.array([[x, y], [x + width, y + height]]) / (first.width, first.height)
            if not is_copy(_part(ours, first, corners), _part(theirs, second, corners), _SLACK):
                return True
    return False


def _frames(sample: Sample) -> list[Frame]:
    with open_clip(sample.path) as clip:
        return [Frame.of(frame.pixels) for frame in signed_frames(clip)]


def _part(whole: Signature, frame: Frame, corners: np.ndarray) -> Signature:
    """The signature of a rectangle, whose corners are shares of the width and height."""
    left, top, right, bottom = (corners.clip(0, 1) * (frame.width, frame.height)).ravel()
    return replace(
        whole,
        thumbnails=thumbnail(frame.pixels, (left, top, right, bottom))[None],
        width=max(round(right - left), 1),
        height=max(round(bottom - top), 1),
    )
