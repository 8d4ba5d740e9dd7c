"""Grouping exact and near copies, in the order given."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from facevet.media import likeness
from facevet.media.likeness import Signature

_CANDIDATES = 8
_GRID_AXES = [0, 1, 4, 9]
"""The lowest two frequencies across and down, in which pictures differ most."""


def group_copies(signatures: Sequence[Signature]) -> list[dict[str, Any]]:
    """Each file's group, if it has copies, and how it compares with the group's first file."""
    leaders = _Leaders(signatures)
    by_hash: dict[str, int] = {}
    leader_of = []
    for place, one in enumerate(signatures):
        leader = by_hash.get(one.sha256, place)
        if leader == place and likeness.has_content(one):
            leader = leaders.join(place)
        if one.sha256:
            by_hash[one.sha256] = leader
        leader_of.append(leader)
    sizes = Counter(leader_of)
    numbers = {leader: n for n, leader in enumerate((k for k in sizes if sizes[k] > 1), 1)}
    rows, seen = [], set()
    for place, (one, leader) in enumerate(zip(signatures, leader_of, strict=True)):
        copy = None if leader == place else "exact" if one.sha256 in seen else "near"
        rows.append({"group": numbers.get(leader), "copy": copy})
        seen.add(one.sha256)
    return rows


class _Leaders:
    """The first file of each group, in a grid whose cells are as wide as near copies lie apart.
    So a file is compared only with the leaders of the cells around its own."""

    def __init__(self, signatures: Sequence[Signature]) -> None:
        self._signatures = signatures
        self._points = np.empty((len(signatures), likeness.DESCRIPTOR_LENGTH), np.float32)
        self._cells: dict[tuple[float, ...], array[int]] = defaultdict(lambda: array("q"))

    def join(self, place: int) -> int:
        """The leader of which that file is a near copy. Otherwise it becomes one."""
        one = self._signatures[place]
        point, reach = likeness.descriptor(one).astype(np.float32), likeness.reach(one)
        cell = (point[_GRID_AXES] // reach).tolist()
        # Photos and videos differ in reach, and are not compared with each other.
        around = product([reach], *((n - 1, n, n + 1) for n in cell))
        known = np.frombuffer(b"".join(self._cells.get(key, b"") for key in around), np.int64)
        distances = np.linalg.norm(self._points[known] - point, axis=1)
        near = distances <= reach
        for leader in known[near][np.argsort(distances[near])][:_CANDIDATES].tolist():
            if likeness.is_near_copy(one, self._signatures[leader]):
                return leader
        self._points[place] = point
        self._cells[reach, *cell].append(place)
        return place
