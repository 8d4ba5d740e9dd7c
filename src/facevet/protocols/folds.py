"""A fold, and how one is completed from a training part and a test part."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from facevet.protocols.cutting import cut_validation
from facevet.protocols.groups import is_ungrouped
from facevet.types import Sample

Overlap = Literal["file", "copy", "recording", "subject"]

_KNOWN_OVERLAPS: dict[str, tuple[set[Overlap], str]] = {
    "nuaa": ({"subject"}, "NUAA's official test list reuses the people of its training list."),
    "lcc-fasd": (
        {"subject", "recording", "copy"},
        "LCC-FASD's official parts share people, and some real evaluation pictures are copies of "
        "training or development pictures.",
    ),
    "celeba-spoof": ({"subject"}, "CelebA-Spoof has three people in both of its official parts."),
    "celeb-df": (
        {"subject", "recording"},
        "Celeb-DF's official test list shares people and source videos with the rest.",
    ),
    "faceforensics": (
        set(),
        "Seven YouTube videos give clips to more than one of FaceForensics++'s official parts.",
    ),
}


@dataclass(frozen=True)
class Fold:
    """One model's data. `known_overlaps` is what an official split is known to share."""

    name: str
    train: list[Sample]
    validation: list[Sample]
    test: list[Sample]
    notes: tuple[str, ...] = ()
    known_overlaps: frozenset[Overlap] = frozenset()

    def noting(self, *notes: str) -> "Fold":
        return replace(self, notes=(*self.notes, *notes))

    def allowing(self, overlaps: Iterable[Overlap], note: str) -> "Fold":
        allowed = replace(self, known_overlaps=self.known_overlaps.union(overlaps))
        return allowed.noting(f"Known overlap: {note}")


@dataclass(frozen=True)
class Cut:
    """How validation data are cut where the data name none."""

    share: float = 0.2
    seed: int = 42

    def fold(self, name: str, development: Sequence[Sample], test: Sequence[Sample]) -> Fold:
        """Validation is cut from `development`, whatever splits its samples name."""
        train, validation = cut_validation(development, self.share, self.seed)
        notes = []
        if validation:
            notes.append(f"Validation is {len(validation):,} samples cut from training, by group.")
        if dropped := len(development) - len(train) - len(validation):
            notes.append(
                f"Dropped {dropped:,} samples with people in both training and validation."
            )
        if is_ungrouped([*development, *test]):
            notes.append(
                "Ungrouped: some samples name no subject or recording, so one person may be on "
                "both sides and the figures may flatter."
            )
        return Fold(name, train, validation, list(test), tuple(notes))

    def official_fold(
        self, name: str, development: Sequence[Sample], test: Sequence[Sample]
    ) -> Fold:
        """Each source keeps its own validation part, and gets one cut only if it has none."""
        given = [sample for sample in development if sample.split == "validation"]
        complete = {sample.source for sample in given}
        fold = self.fold(name, [one for one in development if one.source not in complete], test)
        train = [one for one in development if one.source in complete and one.split != "validation"]
        fold = replace(fold, train=train + fold.train, validation=given + fold.validation)
        compared = {sample.layout for sample in development} & {
            one.layout for one in [*given, *test]
        }
        for layout, (overlaps, note) in _KNOWN_OVERLAPS.items():
            if layout in compared:
                fold = fold.allowing(overlaps, note)
        return fold


def training_fold(samples: Sequence[Sample], share: float = 0.2, seed: int = 42) -> Fold:
    """The splits as the data give them. A sample with no split is for training."""
    test = [sample for sample in samples if sample.split == "test"]
    development = [sample for sample in samples if sample.split != "test"]
    return Cut(share, seed).official_fold("official", development, test)


def by_source(samples: Iterable[Sample]) -> dict[str, list[Sample]]:
    sources: dict[str, list[Sample]] = defaultdict(list)
    for sample in samples:
        sources[sample.source].append(sample)
    return dict(sources)
