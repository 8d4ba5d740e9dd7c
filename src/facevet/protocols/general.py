"""Protocols for any data: within a data set, across data sets, and on an unseen attack type."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, permutations

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.datasets import by_source
from facevet.datasets.layouts import layouts
from facevet.protocols.folds import STRADDLING, Cut, Fold, Overlap
from facevet.protocols.groups import (
    RUNS,
    Parts,
    apart_from,
    block_ids,
    cut_identities,
    cut_validation,
    deal_groups,
    group_ids,
)

_TEST_SHARE = 0.2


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
        if needs := _missing_lists(own):
            raise DataError(f"{source} lacks the lists of its official split. {needs}")
        test += [sample for sample in own if sample.split == "test"]
        development += [one for one in own if one.split != "test" and (one.split or not is_listed)]
    if not test:
        raise DataError(
            "The data name no test part. Give train/ and test/ folders or a split column, "
            "or use the protocol holdout or kfold."
        )
    return development, test


def _missing_lists(samples: Sequence[Sample]) -> str:
    """How to get a research data set's official split, if it was read without it."""
    layout = layouts().get(samples[0].layout) if samples[0].layout else None
    return layout.needs if layout and not any(sample.split for sample in samples) else ""


def _need_subjects(samples: Sequence[Sample]) -> None:
    if not any(sample.subjects for sample in samples):
        raise DataError(
            "The data name no subjects. Give a subfolder for each person or a subject column, "
            "or use the protocol holdout."
        )


def intra_dataset(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    """Each data set by itself: its official split, or else a holdout."""
    for source, own in by_source(samples).items():
        [fold] = (official if _has_test_part(own) else holdout)(own, cut)
        yield replace(fold, name=source)


def dataset_pairs(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    """The training of each `intra-dataset` fold, tested on each other data set."""
    sources = _several_sources(samples)
    for within, other in permutations(intra_dataset(samples, cut), 2):
        test, part = _test_part(sources[other.name])
        fold = Fold(f"{within.name}-to-{other.name}", within.train, within.validation, test)
        yield replace(fold, known_overlaps=_overlaps_in_training(within)).noting(
            f"Tested on {part} {other.name}."
        )


def _overlaps_in_training(fold: Fold) -> frozenset[Overlap]:
    """Only an official validation part may share anything with the training part."""
    is_official = any(sample.split == "validation" for sample in fold.validation)
    return fold.known_overlaps if is_official else frozenset()


def cross_dataset(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    sources = _several_sources(samples)
    yield _transfer(sources, list(sources)[-1], cut)


def leave_one_dataset_out(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    sources = _several_sources(samples)
    for target in sources:
        yield _transfer(sources, target, cut)


def ocim(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    sources = _several_sources(samples)
    for target, own in sources.items():
        development = [sample for sample in samples if sample.source != target]
        test = [sample for sample in own if sample.split != "validation"]
        yield cut.official_fold(f"to-{target}", development, test).noting(
            "Each data set is its training and test parts together.",
            "The threshold comes from the sources. Published OCIM figures set it on the target, "
            "so compare their HTER with the EER here.",
        )


def _transfer(sources: dict[str, list[Sample]], target: str, cut: Cut) -> Fold:
    development = [
        sample
        for source, own in sources.items()
        if source != target
        for sample in _training_part(own)
    ]
    standard = [sample for sample in development if not _is_later_method(sample)]
    if not any(sample.label == "attack" for sample in standard):
        standard = development
    test, part = _test_part(sources[target])
    fold = cut.official_fold(f"to-{target}", standard, test).noting(f"Tested on {part} {target}.")
    return fold.dropping_rest(
        [*development, *test], "of FaceShifter, which is not a standard method"
    )


def _training_part(samples: list[Sample]) -> list[Sample]:
    return official_parts(samples)[0] if _has_test_part(samples) else samples


def _test_part(samples: list[Sample]) -> tuple[list[Sample], str]:
    if _has_test_part(samples):
        return official_parts(samples)[1], "the test part of"
    return samples, "all of"


def _has_test_part(samples: list[Sample]) -> bool:
    """SiW-M parts only its live videos, so it has none."""
    is_split = any(sample.split == "test" for sample in samples) and samples[0].layout != "siw-m"
    return is_split or bool(_missing_lists(samples))


def _is_later_method(sample: Sample) -> bool:
    return (sample.layout, sample.attack_type) == ("faceforensics", "FaceShifter")


def _several_sources(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    sources = by_source(samples)
    if len(sources) < 2:
        raise DataError("This protocol tests on another data set. Give at least two with --data.")
    return sources


def leave_one_attack_out(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    usable = _of_known_type(samples)
    types = sorted({_type_of(sample) for sample in usable} - {""})
    if len(types) < 2:
        raise DataError(
            f"Leaving an attack type out needs at least two, and the data name {len(types)}. "
            "Give an attack_type column, or folders such as attack/print/ and attack/screen/."
        )
    development, test = attack_parts(samples, cut)
    for held_type in types:
        fold = _fold(held_type, development, test, cut)
        fold = fold.dropping(len(samples) - len(usable), "that are attacks of no stated type")
        yield fold.dropping(len(usable) - len(development) - len(test), STRADDLING)


def _of_known_type(samples: Sequence[Sample]) -> list[Sample]:
    """An attack of unknown type could be of the type that is held out."""
    return [sample for sample in samples if sample.label == "bona_fide" or sample.attack_type]


def attack_parts(samples: Sequence[Sample], cut: Cut) -> Parts:
    """Development and test samples, before any type is held out."""
    development, test = [], []
    for own in by_source(_of_known_type(samples)).values():
        if any(sample.split == "test" for sample in own):
            development += [sample for sample in own if sample.split != "test"]
            test += [sample for sample in own if sample.split == "test"]
        else:
            kept, held = cut_validation(own, _TEST_SHARE, cut.seed)
            development += kept
            test += held
    return development, test


def _fold(held_type: str, development: list[Sample], test: list[Sample], cut: Cut) -> Fold:
    """The type is tested on all its samples but those whose person or recording is in training."""
    held = [sample for sample in development if _type_of(sample) == held_type]
    others = [sample for sample in development if _type_of(sample) != held_type]
    test = [sample for sample in test if _type_of(sample) in ("", held_type)]
    strangers = apart_from(others, held)
    if not strangers and not any(map(_type_of, test)):
        others, strangers = _give_up_a_group(others, held)
    fold = cut.official_fold(f"without-{held_type}", others, test + strangers)
    dropped = len(development) - len(others) - len(strangers)
    return fold.dropping(dropped, "so that no person or recording is in both training and test")


def _give_up_a_group(others: list[Sample], held: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Every person with this type is in training, so one leaves it."""
    groups = group_ids([*others, *held])
    kept = [sample for sample, group in zip(others, groups, strict=False) if group != groups[-1]]
    return kept, apart_from(kept, held)


def _type_of(sample: Sample) -> str:
    return sample.attack_type.casefold() if sample.label == "attack" else ""
