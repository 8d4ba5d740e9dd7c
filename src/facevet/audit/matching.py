"""Finding alike files without comparing every pair."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from facevet.audit.likeness import Relation, descriptor, has_content, reach
from facevet.audit.signatures import Signature

_CANDIDATES = 8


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
