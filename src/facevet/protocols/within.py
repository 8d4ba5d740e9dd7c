"""Protocols that train and test on parts of the same data."""

from collections.abc import Iterator, Sequence
from itertools import compress

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.datasets.research import LAYOUTS
from facevet.protocols.cutting import Parts, cut_identities, cut_validation, deal_groups
from facevet.protocols.folds import STRADDLING, Cut, Fold, by_source
from facevet.protocols.groups import RUNS, block_ids


def official(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    development, test = official_parts(samples)
    fold = cut.official_fold("official", development, test)
    yield fold.dropping_rest(samples, "that are in no split")


def subject_disjoint(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    _need_subjects(samples)
    if not any(sample.split == "test" for sample in samples):
        yield from identity_disjoint(samples, cut)
        return
    development, test = official_parts(samples)
    seen = {subject for sample in development for subject in sample.subjects}
    strangers = [sample for sample in test if seen.isdisjoint(sample.subjects)]
    fold = cut.fold("subject-disjoint", development, strangers)
    yield fold.dropping_rest([*development, *test], "of the test part whose people are in training")


def identity_disjoint(samples: Sequence[Sample], cut: Cut, share: float = 0.5) -> Iterator[Fold]:
    _need_subjects(samples)
    fold = cut.fold("identity-disjoint", *cut_identities(samples, share, cut.seed))
    yield fold.dropping_rest(samples, STRADDLING)


def holdout(samples: Sequence[Sample], cut: Cut, share: float = 0.2) -> Iterator[Fold]:
    fold = cut.fold("holdout", *cut_validation(samples, share, cut.seed))
    yield fold.dropping_rest(samples, STRADDLING)


def kfold(samples: Sequence[Sample], cut: Cut, count: int = 5) -> Iterator[Fold]:
    groups = block_ids(samples, max(count, RUNS))
    labels = [sample.label for sample in samples]
    scarcest = min(
        len({group for group, own in zip(groups, labels, strict=True) if own == label})
        for label in set(labels)
    )
    if scarcest < count:
        raise DataError(
            f"{count} folds need {count} separate people or recordings in each class, and one "
            f"class has {scarcest}. Ask for fewer, as in kfold:2, or use holdout."
        )
    folds = deal_groups(labels, groups, count, cut.seed)
    for fold in range(count):
        development, test = (
            list(compress(samples, rows)) for rows in (folds != fold, folds == fold)
        )
        yield cut.fold(f"fold-{fold + 1}", development, test)


def official_parts(samples: Sequence[Sample]) -> Parts:
    """Development and test samples. Where some are marked `train`, unmarked ones are in neither."""
    development, test = [], []
    for source, own in by_source(samples).items():
        is_listed = any(sample.split == "train" for sample in own)
        if needs := missing_lists(own):
            raise DataError(f"{source} lacks the lists of its official split. {needs}")
        test += [sample for sample in own if sample.split == "test"]
        development += [one for one in own if one.split != "test" and (one.split or not is_listed)]
    if not test:
        raise DataError(
            "The data name no test part. Give train/ and test/ folders or a split column, "
            "or use the protocol holdout or kfold."
        )
    return development, test


def missing_lists(samples: Sequence[Sample]) -> str:
    """How to get a research data set's official split, if it was read without it."""
    layout = LAYOUTS.get(samples[0].layout)
    return layout.needs if layout and not any(sample.split for sample in samples) else ""


def _need_subjects(samples: Sequence[Sample]) -> None:
    if not any(sample.subjects for sample in samples):
        raise DataError(
            "The data name no subjects. Give a subfolder for each person or a subject column, "
            "or use the protocol holdout."
        )
