"""Finding the copies among many samples, and keeping them on one side of a split."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from facevet.core.errors import MediaError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.core.types import Sample
from facevet.datasets.cache import Cache, cache_key
from facevet.media.likeness import (
    Signature,
    descriptor,
    has_content,
    is_near_copy,
    reach,
    signature_of,
)
from facevet.media.opening import open_clip
from facevet.media.sources import content_of
from facevet.protocols.groups import group_ids

Relation = Callable[[Signature, Signature], bool]

_SIGNATURE_VERSION = 1
_STORAGE = "i4, i4, U32, f8, i4"
_CANDIDATES = 8


def read_signatures(samples: Sequence[Sample]) -> list[Signature]:
    return list(track(map_threads(read_signature, samples), "Looking for copies", len(samples)))


def read_signature(sample: Sample) -> Signature:
    """Cached by content. A file that can't be read has an `error`."""
    store = Cache()
    try:
        sha256 = content_of(sample.path)
        key = cache_key("signature", _SIGNATURE_VERSION, sha256)
        if (stored := store.get(key)) is None:
            with open_clip(sample.path) as clip:
                _, thumbnails, *storage, _ = astuple(signature_of(sample.path, sha256, clip))
            stored = {"thumbnails": thumbnails, "storage": np.array(tuple(storage), _STORAGE)}
            store.put(key, stored)
    except MediaError as error:
        return Signature(error=str(error))
    return Signature(sha256, stored["thumbnails"], *stored["storage"].item())


class Matcher:
    """Looks up signatures by their content's hash, and by their descriptor in a k-d tree."""

    def __init__(self, signatures: Sequence[Signature]) -> None:
        self._signatures = signatures
        self._points = {i: descriptor(one) for i, one in enumerate(signatures) if has_content(one)}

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
                kinds.setdefault(reach(self._signatures[index]), []).append(index)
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
