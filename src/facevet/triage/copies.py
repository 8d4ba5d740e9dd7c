"""Grouping exact and near copies, in the order given."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from facevet.media import likeness
from facevet.media.likeness import Signature

_CANDIDATES = 8


def group_copies(signatures: Sequence[Signature]) -> list[dict[str, Any]]:
    """Each file's group, if it has copies, and how it compares with the group's first file."""
    leaders: list[int] = []
    points: np.ndarray | None = None
    by_hash: dict[str, int] = {}
    leader_of = []
    for place, one in enumerate(signatures):
        leader = by_hash.get(one.sha256, place)
        if leader == place and likeness.has_content(one):
            point = likeness.descriptor(one)
            points = (
                np.empty((len(signatures), len(point)), np.float32) if points is None else points
            )
            distances = np.linalg.norm(points[: len(leaders)] - point.astype(np.float32), axis=1)
            near = np.flatnonzero(distances <= likeness.reach(one))
            nearest = (leaders[n] for n in near[np.argsort(distances[near])][:_CANDIDATES])
            leader = next((n for n in nearest if _is_near(one, signatures[n])), place)
            if leader == place:
                points[len(leaders)] = point
                leaders.append(place)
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


def _is_near(first: Signature, second: Signature) -> bool:
    return bool(first.frame_rate) == bool(second.frame_rate) and likeness.is_near_copy(
        first, second
    )
