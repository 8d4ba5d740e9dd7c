"""The protocols that come with OULU-NPU and SiW-Mv2."""

from collections.abc import Iterator, Sequence

from facevet.core.errors import DataError
from facevet.core.types import Sample
from facevet.datasets.layouts import layouts
from facevet.datasets.research.siw import DOMAIN_LISTS, WHERE_PUBLISHED
from facevet.protocols.folds import Cut, Fold
from facevet.protocols.general import leave_one_attack_out, official, official_parts
from facevet.tables import split_names

_PHONES = "123456"


def oulu(number: int, samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    _need_layout(samples, "oulu-npu")
    for phone in _PHONES if number >= 3 else [""]:
        used = [sample for sample in samples if _is_in_oulu(number, phone, sample)]
        name = f"phone-{phone}" if phone else f"oulu-{number}"
        yield cut.official_fold(name, *official_parts(used))


def _is_in_oulu(number: int, phone: str, sample: Sample) -> bool:
    """What is new to the test part: 1 the setting, 2 the printer and display, 3 the camera."""
    is_test, columns = sample.split == "test", sample.columns
    setting = (columns.get("session") == "3") == is_test
    instrument = columns.get("access") in (("1", "3", "5") if is_test else ("1", "2", "4"))
    camera = (columns.get("phone") == phone) == is_test
    return (setting, instrument, camera, setting and instrument and camera)[number - 1]


def siw_known_attacks(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    _need_layout(samples, "siw-mv2")
    return official(samples, cut)


def siw_unknown_attacks(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    _need_layout(samples, "siw-mv2")
    development, test = official_parts(samples)
    return leave_one_attack_out(development + test, cut)


def siw_domains(samples: Sequence[Sample], cut: Cut) -> Iterator[Fold]:
    _need_layout(samples, "siw-mv2")
    development, *tests = (
        [sample for sample in samples if name in split_names(sample.columns.get("lists", ""))]
        for name in DOMAIN_LISTS
    )
    if not development:
        lists = ", ".join(f"{name}.txt" for name in DOMAIN_LISTS)
        raise DataError(f"SiW-Mv2's protocol III lacks its lists. Put {lists}, {WHERE_PUBLISHED}")
    trained_on = {sample.path for sample in development}
    for name, test in zip(DOMAIN_LISTS[1:], tests, strict=True):
        fold = cut.fold(name, development, test)
        if shared := sum(sample.path in trained_on for sample in test):
            note = f"{shared} videos of the publisher's {name} are in its training list too."
            fold = fold.allowing(("file", "copy", "recording"), note)
        yield fold


def _need_layout(samples: Sequence[Sample], key: str) -> None:
    if other := next((sample.source for sample in samples if sample.layout != key), None):
        raise DataError(
            f"This protocol is for {layouts()[key].title} alone, and {other} is not that data set. "
            "For other data, use official, holdout or kfold."
        )
