"""Whether how a file was stored gives its label away."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facevet.audit.findings import Finding, counted, name_row
from facevet.core.types import Label, Sample
from facevet.media.likeness import Signature

LEAST_ACCURACY = 0.7
FALSE_POSITIVE_RATE = 0.02
"""The share of data sets without a shortcut that may be said to have one."""

_SHUFFLES = 2999
_VALUES_SHOWN = 3
_LABELS: tuple[Label, ...] = ("bona_fide", "attack")


@dataclass(frozen=True)
class _Property:
    name: str
    value: Callable[[Signature], Any]
    """Sortable. False where the file has no such property."""
    words: Callable[[Any], str]
    ordered: bool = True


_PROPERTIES = (
    _Property(
        "size",
        lambda one: (one.width * one.height, one.width, one.height),
        lambda size: f"{size[1]} x {size[2]}",
    ),
    _Property("aspect ratio", lambda one: round(one.width / one.height, 2), "{:g} to 1".format),
    _Property("codec", lambda one: one.codec, str, ordered=False),
    _Property("frame rate", lambda one: one.frame_rate, "{:g} frames a second".format),
    _Property("JPEG quality", lambda one: one.jpeg_quality, "quality {}".format),
)


def find_shortcuts(
    samples: Sequence[Sample], signatures: Sequence[Signature], scope: str
) -> Iterator[tuple[Finding, bool]]:
    """Each property that predicts the label well, and whether chance can be ruled out."""
    readable = [pair for pair in zip(samples, signatures, strict=True) if not pair[1].error]
    tables = [_Table(each, readable) for each in _PROPERTIES]
    tables = [table for table in tables if len(table.values) > 1 and table.counts.any(axis=1).all()]
    for table in tables:
        accuracy = _best_accuracy(table.counts, table.property.ordered)
        if accuracy >= LEAST_ACCURACY:
            chance = _chance(table.counts, table.property.ordered, accuracy)
            yield table.finding(scope, accuracy), chance <= FALSE_POSITIVE_RATE / len(tables)


class _Table:
    """How often each label has each value of a property."""

    def __init__(self, each: _Property, files: Sequence[tuple[Sample, Signature]]) -> None:
        self.property = each
        self._holders: dict[Label, dict[Any, list[Sample]]] = {label: {} for label in _LABELS}
        for sample, signature in files:
            if value := each.value(signature):
                self._holders[sample.label].setdefault(value, []).append(sample)
        self.values = sorted({value for holders in self._holders.values() for value in holders})
        # A recording's frames are one piece of evidence. But if each label has a single value,
        # that value is the label, however few the recordings.
        tally = len if all(len(each) == 1 for each in self._holders.values()) else _independent
        self.counts = np.array(
            [[tally(self._holders[label].get(v, [])) for v in self.values] for label in _LABELS]
        )

    def finding(self, scope: str, accuracy: float) -> Finding:
        cases = []
        for label, holders in self._holders.items():
            commonest = sorted(holders.items(), key=lambda item: -len(item[1]))[:_VALUES_SHOWN]
            cases += [
                f"{label}, {self.property.words(value)}: {counted(len(samples), 'file')}, "
                f"such as {name_row(samples[0])}"
                for value, samples in commonest
            ]
            if len(holders) > _VALUES_SHOWN:
                low, high = map(self.property.words, (min(holders), max(holders)))
                cases.append(f"{label}: {len(holders):,} values in all, from {low} to {high}")
        return Finding(
            "shortcut",
            f"In {scope}, {self.property.name} alone predicts the label "
            f"with a balanced accuracy of {accuracy:.0%}.",
            tuple(cases),
            f"Record both labels with the same {self.property.name}, or the same mix. "
            "Converting one of them afterwards leaves traces of its own.",
        )


def _independent(samples: Sequence[Sample]) -> int:
    origins: set[Hashable] = {one.recording or one.subjects or one.path for one in samples}
    return len(origins)


def _best_accuracy(counts: NDArray[np.int64], ordered: bool) -> float:
    """The balanced accuracy of the better of two rules, from counts by label and value.

    One rule looks the value up among all other files. The other is a threshold.
    """
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / totals
    lead = (counts - 1) / np.maximum(totals - 1, 1) - shares[::-1]
    by_lookup = (shares * (np.sign(lead) + 1) / 2).sum() / 2
    by_threshold = 0.5 + np.abs(np.cumsum(shares[0] - shares[1])).max() / 2 if ordered else 0
    return float(max(by_lookup, by_threshold))


def _chance(counts: NDArray[np.int64], ordered: bool, accuracy: float) -> float:
    """How often shuffled labels are predicted as well. That also pays for choosing the rule."""
    generator, files, attacks = np.random.default_rng(0), counts.sum(axis=0), counts[1].sum()
    as_good = 0
    for _ in range(_SHUFFLES):
        drawn = generator.multivariate_hypergeometric(files, attacks)
        as_good += _best_accuracy(np.array([files - drawn, drawn]), ordered) >= accuracy - 1e-12
    return (as_good + 1) / (_SHUFFLES + 1)
