"""Which samples must stay together, and cutting, dealing and thinning them accordingly."""

import random
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from facevet.core.types import Label, Sample
from facevet.media.sampling import spread

RUNS = 10
Parts = tuple[list[Sample], list[Sample]]
_Counts = Counter[tuple[str, Label]]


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


def cut_validation(samples: Sequence[Sample], share: float = 0.2, seed: int = 42) -> Parts:
    """The rest, and about `share` of each class of each source, both in their given order.

    The rest keeps every class, so a class with a single group is missing from the second part.
    Where swaps tie most people into one group, the cut is by identity and drops some swaps.
    """
    parts = _cut_groups(samples, share, seed)
    miss = partial(_miss, labels={sample.label for sample in samples}, share=share)
    if any(len(sample.subjects) > 1 for sample in samples) and miss(parts) > share / 2:
        return min(parts, cut_identities(samples, share, seed), key=miss)
    return parts


def deal_groups(labels: ArrayLike, groups: ArrayLike, count: int, seed: int) -> NDArray[np.int64]:
    """Each row's fold, of at most `count`. Groups stay whole, and classes are spread evenly."""
    from sklearn.model_selection import StratifiedGroupKFold

    labels = np.asarray(labels)
    folds = np.zeros(len(labels), np.int64)
    count = min(count, len(np.unique(groups)), np.unique(labels, return_counts=True)[1].max())
    if count > 1:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class", UserWarning)
            for fold, (_, held) in enumerate(splitter.split(labels, labels, groups)):
                folds[held] = fold
    return folds


def thin(samples: Sequence[Sample], most: int | None) -> list[Sample]:
    """About `most` samples, evenly spaced. No source, class or attack type is lost."""
    if most is None or len(samples) <= most:
        return list(samples)
    kinds = defaultdict(list)
    for place, sample in enumerate(samples):
        kinds[sample.source, sample.label, sample.attack_type].append(place)
    kept = []
    for places in kinds.values():
        quota = max(1, len(places) * most // len(samples))
        kept += [places[step] for step in spread(len(places), quota)]
    return [samples[place] for place in sorted(kept)]


def _cut_groups(samples: Sequence[Sample], share: float, seed: int) -> Parts:
    ids = block_ids(samples)
    groups: dict[int, _Counts] = defaultdict(Counter)
    for group, sample in zip(ids, samples, strict=True):
        groups[group][sample.source, sample.label] += 1
    held = _choose_groups(groups, share, seed) if share else set()
    return (
        [sample for group, sample in zip(ids, samples, strict=True) if group not in held],
        [sample for group, sample in zip(ids, samples, strict=True) if group in held],
    )


def cut_identities(samples: Sequence[Sample], share: float, seed: int) -> Parts:
    """Part the people, and drop each sample that has a person on both sides."""
    held_people = _choose_people([sample for sample in samples if sample.subjects], share, seed)
    _, unnamed = _cut_groups([sample for sample in samples if not sample.subjects], share, seed)
    held_unnamed = set(map(id, unnamed))

    def sides(sample: Sample) -> set[bool]:
        return {name in held_people for name in sample.subjects} or {id(sample) in held_unnamed}

    kept = [sample for sample in samples if sides(sample) == {False}]
    return kept, apart_from(kept, [sample for sample in samples if sides(sample) == {True}])


def _choose_groups(groups: dict[int, _Counts], share: float, seed: int) -> set[int]:
    totals: _Counts = Counter()
    for counts in groups.values():
        totals.update(counts)
    order = list(groups)
    random.Random(seed).shuffle(order)
    held: _Counts = Counter()
    chosen: set[int] = set()

    def can_spare(group: int) -> bool:
        return all(held[kind] + count < totals[kind] for kind, count in groups[group].items())

    def gain(group: int) -> float:
        return sum(
            abs(held[kind] / totals[kind] - share)
            - abs((held[kind] + count) / totals[kind] - share)
            for kind, count in groups[group].items()
        )

    def take(group: int) -> None:
        chosen.add(group)
        held.update(groups[group])

    for group in order:
        if can_spare(group) and gain(group) > 0:
            take(group)
    for kind in totals:
        if not held[kind]:
            spare = [group for group in order if kind in groups[group] and can_spare(group)]
            if spare:
                take(max(spare, key=gain))
    return chosen


def _choose_people(samples: Sequence[Sample], share: float, seed: int) -> set[str]:
    """Grow one side along the swaps, always by the person most tied to it, so that few straddle."""
    samples_of: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        for subject in sample.subjects:
            samples_of[subject].append(sample)
    people = list(samples_of)
    random.Random(seed).shuffle(people)
    chosen: set[str] = set()
    ties: Counter[str] = Counter()
    strangers = (person for person in people if person not in chosen)
    held, kept = 0, len(samples)
    while held < share * (held + kept) and len(chosen) < len(people) - 1:
        if ties:
            person = max(ties, key=lambda other: ties[other] / len(samples_of[other]))
        else:
            person = next(strangers)
        for sample in samples_of[person]:
            kept -= chosen.isdisjoint(sample.subjects)
            outside = [
                other for other in sample.subjects if other not in chosen and other != person
            ]
            held += not outside
            ties.update(outside)
        chosen.add(person)
        del ties[person]
    return chosen


def _miss(parts: Parts, labels: set[Label], share: float) -> float:
    """How far the worse class is from its share. A class that a side lacks is the worst miss."""
    kept, held = (Counter(sample.label for sample in part) for part in parts)
    if not all(kept[label] and held[label] for label in labels):
        return 1.0
    return max(abs(held[label] / (kept[label] + held[label]) - share) for label in labels)
