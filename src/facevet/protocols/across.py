"""Protocols that test on a data set which training never saw."""

from collections.abc import Iterator, Sequence

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.protocols.folds import Cut, Fold, by_source
from facevet.protocols.within import missing_lists, official_parts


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
    return is_split or bool(missing_lists(samples))


def _is_later_method(sample: Sample) -> bool:
    return (sample.layout, sample.attack_type) == ("faceforensics", "FaceShifter")


def _several_sources(samples: Sequence[Sample]) -> dict[str, list[Sample]]:
    sources = by_source(samples)
    if len(sources) < 2:
        raise DataError("This protocol tests on another data set. Give at least two with --data.")
    return sources
