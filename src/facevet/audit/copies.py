"""Finding files that show the same picture, and keeping them on one side of a split.

Frames of a fixed webcam, and a swap beside its original, are alike nearly everywhere, so a
perceptual hash calls them equal. What sets a copy apart is that it differs nowhere by more than
compression and resampling explain.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from facevet.audit.signatures import SIDE, Signature, read_signatures
from facevet.core.types import Sample
from facevet.protocols.groups import group_ids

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
_CANDIDATES = 8


def _has_content(signature: Signature) -> bool:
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
    return bool(difference <= _reach(first))


def _reach(signature: Signature) -> float:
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


class Matcher:
    """Looks up signatures by their content's hash, and by their descriptor in a k-d tree."""

    def __init__(self, signatures: Sequence[Signature]) -> None:
        self._signatures = signatures
        self._points = {i: descriptor(one) for i, one in enumerate(signatures) if _has_content(one)}

    def candidates(self, ours: Sequence[int], theirs: Sequence[int]) -> Iterator[tuple[int, int]]:
        """For each of ours, the few of theirs most like it, nearest first, if any comes close."""
        identical: dict[str, int] = {}
        for index in theirs:
            identical.setdefault(self._signatures[index].sha256, index)
        for index in ours:
            sha256 = self._signatures[index].sha256
            if sha256 and identical.get(sha256, index) != index:
                yield index, identical[sha256]
        # Photos and videos differ in reach, and are not compared with each other.
        indexed = self._by_reach(list(identical.values()))
        for radius, asking in self._by_reach(ours).items():
            if known := indexed.get(radius):
                tree = KDTree([self._points[index] for index in known])
                _, found = tree.query(
                    [self._points[index] for index in asking],
                    _CANDIDATES,
                    distance_upper_bound=radius,
                )
                for row, column in np.argwhere(found < len(known)).tolist():
                    if asking[row] != known[found[row, column]]:
                        yield asking[row], known[found[row, column]]

    def matches(
        self, ours: Sequence[int], theirs: Sequence[int], related: Relation
    ) -> dict[int, int]:
        """Each of ours that is related to one of theirs, with the first such one."""
        partners: dict[int, int] = {}
        for index, other in self.candidates(ours, theirs):
            if index not in partners and related(self._signatures[index], self._signatures[other]):
                partners[index] = other
        return dict(sorted(partners.items()))

    def _by_reach(self, indices: Sequence[int]) -> dict[float, list[int]]:
        kinds: dict[float, list[int]] = {}
        for index in indices:
            if index in self._points:
                kinds.setdefault(_reach(self._signatures[index]), []).append(index)
        return kinds


def group_copies(samples: Sequence[Sample]) -> list[Sample]:
    """Stand-ins to cut a split from, in the same order. Their paths are not for reading.

    Near copies stand under one path, and so stay together as two rows of one file would. A shared
    recording would tie them too, but would make ungrouped data pass for grouped.
    """
    tied = DisjointSet(range(len(samples)))
    for first, second in _links(read_signatures(samples), group_ids(samples)):
        tied.merge(first, second)
    return [replace(one, path=samples[tied[index]].path) for index, one in enumerate(samples)]


def _links(signatures: Sequence[Signature], groups: Sequence[int]) -> list[tuple[int, int]]:
    """Enough pairs of near copies to join all groups that have any in common.

    A frame's nearest neighbours are in its own group, and may hide a copy in another. So each
    search is between two halves of the groups, parted by one bit of their number: any two groups
    differ in some bit.
    """
    matcher, everything = Matcher(signatures), range(len(signatures))
    suspects = sorted({i for pair in matcher.candidates(everything, everything) for i in pair})
    joined = DisjointSet(groups[index] for index in suspects)
    links: list[tuple[int, int]] = []
    while True:
        known = len(links)
        numbers = {group: n for n, subset in enumerate(joined.subsets()) for group in subset}
        for bit in range(max(numbers.values(), default=0).bit_length()):
            halves: tuple[list[int], list[int]] = [], []
            for index in suspects:
                halves[numbers[groups[index]] >> bit & 1].append(index)
            for first, second in matcher.candidates(*halves):
                apart = not joined.connected(groups[first], groups[second])
                if apart and is_near_copy(signatures[first], signatures[second]):
                    joined.merge(groups[first], groups[second])
                    links.append((first, second))
        if len(links) == known:
            return links
