"""Which samples must stay on one side of every split."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from facevet.core.types import Sample

RUNS = 10


def connect(keys: Iterable[Iterable[Hashable]]) -> list[int]:
    """One number for each item, shared by items that a chain of common keys joins.

    Numbers rise from 0 in order of first appearance.
    """
    first_with: dict[Hashable, int] = {}
    items, partners = [], []
    count = 0
    for count, own_keys in enumerate(keys, 1):
        for key in own_keys:
            items.append(count - 1)
            partners.append(first_with.setdefault(key, count - 1))
    if not items:
        return list(range(count))
    graph = coo_array((np.ones(len(items), bool), (items, partners)), shape=(count, count))
    return connected_components(graph, directed=False)[1].tolist()


def group_ids(samples: Sequence[Sample]) -> list[int]:
    """Groups of samples joined by a subject, a recording or a file."""
    return connect(map(group_keys, samples))


def block_ids(samples: Sequence[Sample], runs: int = RUNS) -> list[int]:
    """Groups, with the loose pictures of each class joined in `runs` runs of neighbours.

    Loose pictures are often frames in order, and a frame says little that its neighbour doesn't.
    """
    totals = Counter((sample.source, sample.label) for sample in samples if _is_loose(sample))
    seen: Counter[Hashable] = Counter()

    def keys(sample: Sample) -> list[Hashable]:
        if not _is_loose(sample):
            return group_keys(sample)
        kind = sample.source, sample.label
        seen[kind] += 1
        return [*group_keys(sample), ("run", kind, (seen[kind] - 1) * runs // totals[kind])]

    return connect(map(keys, samples))


def apart_from(others: Iterable[Sample], samples: Iterable[Sample]) -> list[Sample]:
    """The samples that share no subject, recording or file with `others`."""
    taken = {key for sample in others for key in group_keys(sample)}
    return [sample for sample in samples if taken.isdisjoint(group_keys(sample))]


def is_ungrouped(samples: Iterable[Sample]) -> bool:
    """Whether some sample has no subject and no recording, so that no split can be sure of it."""
    return any(map(_is_loose, samples))


def group_keys(sample: Sample) -> list[Hashable]:
    keys: list[Hashable] = [str(sample.path), *(("subject", name) for name in sample.subjects)]
    return [*keys, ("recording", sample.recording)] if sample.recording else keys


def _is_loose(sample: Sample) -> bool:
    return not (sample.subjects or sample.recording)
