"""Leaving one attack type out of training at a time."""

from collections.abc import Iterator, Sequence

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.protocols.cutting import cut_validation
from facevet.protocols.folds import STRADDLING, Cut, Fold, by_source
from facevet.protocols.groups import apart_from, group_ids

_TEST_SHARE = 0.2


def leave_one_attack_out(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    # An attack of unknown type could be of the type that is held out.
    usable = [sample for sample in samples if sample.label == "bona_fide" or sample.attack_type]
    types = sorted({_type_of(sample) for sample in usable} - {""})
    if len(types) < 2:
        raise DataError(
            f"Leaving an attack type out needs at least two, and the data name {len(types)}. "
            "Give an attack_type column, or folders such as attack/print/ and attack/screen/."
        )
    development, test = [], []
    for own in by_source(usable).values():
        if any(sample.split == "test" for sample in own):
            development += [sample for sample in own if sample.split != "test"]
            test += [sample for sample in own if sample.split == "test"]
        else:
            kept, held = cut_validation(own, _TEST_SHARE, cut.seed)
            development += kept
            test += held
    for held_type in types:
        fold = _fold(held_type, development, test, cut)
        fold = fold.dropping(len(samples) - len(usable), "that are attacks of no stated type")
        yield fold.dropping(len(usable) - len(development) - len(test), STRADDLING)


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
