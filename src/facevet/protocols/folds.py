"""A fold, and how one is completed from a training part and a test part."""

import random
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, Literal

from facevet.core.types import Sample, Split
from facevet.protocols.groups import cut_validation, is_ungrouped, thin

Overlap = Literal["file", "copy", "recording", "subject"]

STRADDLING = "with a person on each side of the split"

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
class FrameSplit:
    """The shares of each video's frames that are for testing and for validation."""

    test: float
    validation: float
    seed: int

    def deal(self, count: int, name: str) -> list[Split]:
        """The part of each of `count` frames. A part that has a share gets at least one."""
        shares: dict[Split, float] = {"test": self.test, "validation": self.validation}
        splits: list[Split] = []
        for split, share in shares.items():
            splits += [split] * (max(round(share * count), 1) if share else 0)
        splits += ["train"] * count
        return random.Random(f"{self.seed} {name}").sample(splits[:count], count)


@dataclass(frozen=True)
class Fold:
    """One model's data.

    `known_overlaps` is what an official split is known to share. `dropped` counts the samples
    that the protocol could not place, and `notes` say why. With `frames`, a video stands in several
    parts, and each takes only the frames that are dealt to its samples' `split`.
    """

    name: str
    train: list[Sample]
    validation: list[Sample]
    test: list[Sample]
    notes: tuple[str, ...] = ()
    known_overlaps: frozenset[Overlap] = frozenset()
    dropped: int = 0
    frames: FrameSplit | None = None

    def noting(self, *notes: str) -> "Fold":
        return replace(self, notes=(*self.notes, *notes))

    def dropping(self, count: int, which: str) -> "Fold":
        counted = replace(self, dropped=self.dropped + count)
        return counted.noting(f"Dropped {count:,} samples {which}.") if count else self

    def dropping_rest(self, samples: Sized, which: str) -> "Fold":
        """Count those of `samples` that are in no part and not counted yet."""
        placed = len(self.train) + len(self.validation) + len(self.test)
        return self.dropping(len(samples) - placed - self.dropped, which)

    def thinned(self, most: int | None, *parts: str) -> "Fold":
        """With about `most` samples left in each of those parts."""
        kept: dict[str, Any] = {part: thin(getattr(self, part), most) for part in parts}
        counts = [
            f"{len(samples):,} of {whole:,} {part} samples"
            for part, samples in kept.items()
            if len(samples) < (whole := len(getattr(self, part)))
        ]
        return (
            replace(self, **kept).noting(f"Thinned to {' and '.join(counts)}.") if counts else self
        )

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
        if is_ungrouped([*development, *test]):
            notes.append(
                "Ungrouped: some samples name no subject or recording, so one person may be on "
                "both sides and the figures may flatter."
            )
        fold = Fold(name, train, validation, list(test), tuple(notes))
        return fold.dropping_rest([*development, *test], "with people in training and validation")

    def official_fold(
        self, name: str, development: Sequence[Sample], test: Sequence[Sample]
    ) -> Fold:
        """Each source keeps its own validation part, and gets one cut only if it has none."""
        given = [sample for sample in development if sample.split == "validation"]
        complete = {sample.source for sample in given}
        fold = self.fold(name, [one for one in development if one.source not in complete], test)
        train = [one for one in development if one.source in complete and one.split != "validation"]
        fold = replace(fold, train=train + fold.train, validation=given + fold.validation)
        sources = {sample.source for sample in development}
        compared = {sample.layout for sample in [*given, *test] if sample.source in sources}
        for layout, (overlaps, note) in _KNOWN_OVERLAPS.items():
            if layout in compared:
                fold = fold.allowing(overlaps, note)
        return fold


def training_fold(samples: Sequence[Sample], share: float = 0.2, seed: int = 42) -> Fold:
    """The splits as the data give them. A sample with no split is for training."""
    test = [sample for sample in samples if sample.split == "test"]
    development = [sample for sample in samples if sample.split != "test"]
    return Cut(share, seed).official_fold("official", development, test)
