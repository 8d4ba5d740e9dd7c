"""What every research data set's reader shares."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from facevet.core.errors import DataError
from facevet.core.types import Sample, Split
from facevet.datasets.names import scoped
from facevet.datasets.research.landmarks import Recogniser
from facevet.datasets.research.walking import Found, walk

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """One data set as it ships.

    `releases` are the published counts of bona fide samples and attacks. `needs` says which lists
    give the official split, and where to get them. Two data sets that hold the same recordings
    have one `family`.
    """

    key: str
    title: str
    recognises: Recogniser
    samples: Callable[["Download"], Iterable[Sample]]
    releases: tuple[tuple[int, int], ...] = ()
    needs: str = ""
    family: str = ""

    @property
    def scope(self) -> str:
        return self.family or self.key

    def read(self, data: Path, root: Path) -> list[Sample]:
        download = Download(self, data, root)
        samples = list(self.samples(download))
        if not samples:
            raise DataError(
                f"{root} is laid out as {self.title} but holds no photo or video that it "
                "lists. Unpack its files and lists there, under their published names."
            )
        labels = Counter(sample.label for sample in samples)
        counts = labels["bona_fide"], labels["attack"]
        if self.releases and counts not in self.releases:
            real, attacks = self.releases[0]
            download.warn(
                f"found {counts[0]:,} bona fide samples and {counts[1]:,} attacks; "
                f"the whole set has {real:,} and {attacks:,}."
            )
        if self.needs and not any(sample.split for sample in samples):
            download.warn(f"read without its official split. {self.needs}")
        return samples


class Download:
    """A copy of a data set at `root`, which is `data` or lies in wrapper folders inside it."""

    def __init__(self, layout: Layout, data: Path, root: Path) -> None:
        self.layout, self.data, self.root = layout, data, root
        self.source = layout.key
        self._wrappers = "".join(f"{part}/" for part in root.relative_to(data).parts)

    def files(self, pattern: str) -> Iterator[Found]:
        return walk(self.root, pattern)

    def find_list(self, pattern: str) -> Path | None:
        """A list in the root, or else in a wrapper round it."""
        folders = [self.root, *self.root.parents[: self._wrappers.count("/")]]
        return next((one / found.name for one in folders for found in walk(one, pattern)), None)

    def find_lists(self, patterns: dict[str, str]) -> dict[str, Path]:
        """Lists that make sense only together: all of them, or none."""
        found = {name: path for name, one in patterns.items() if (path := self.find_list(one))}
        if found and (missing := [name for name in patterns if name not in found]):
            raise DataError(
                f"{next(iter(found.values()))} is one of a set of lists, which lacks "
                f"{', '.join(missing)}. {self.layout.needs}"
            )
        return found

    def sample(
        self,
        file: Found,
        *,
        real: bool,
        attack_type: str = "",
        subjects: Iterable[str] = (),
        recording: str | None = None,
        split: Split | None = None,
        **columns: str,
    ) -> Sample:
        """Unless it names a `recording`, a file is a recording of its own."""
        scope = self.layout.scope
        return Sample(
            self.root / file.name,
            "bona_fide" if real else "attack",
            name=self._wrappers + file.name,
            source=self.source,
            attack_type="" if real else attack_type,
            subjects=tuple([scoped(scope, subject) for subject in subjects if subject]),
            recording=scoped(scope, file.name if recording is None else recording),
            split=split,
            layout=self.layout.key,
            columns=columns,
        )

    def warn(self, message: str) -> None:
        _log.warning("%s: %s", self.layout.title, message)
