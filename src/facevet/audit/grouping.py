"""Keeping copies on one side of a split that facevet cuts itself."""

from collections.abc import Sequence
from dataclasses import replace

from scipy.cluster.hierarchy import DisjointSet

from facevet.audit.likeness import is_near_copy
from facevet.audit.matching import Matcher
from facevet.audit.signatures import Signature, read_signatures
from facevet.core.types import Sample
from facevet.protocols.groups import group_ids


def group_copies(samples: Sequence[Sample]) -> list[Sample]:
    """Stand-ins to cut a split from, in the same order. Their paths are not for reading.

    Near copies stand under one path, and so stay together as two rows of one file would. A made-up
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
