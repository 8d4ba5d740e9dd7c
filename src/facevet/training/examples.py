"""Samples as the rows that a learner is fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import DataError
from facevet.core.threads import Mapper, map_threads
from facevet.core.types import Sample
from facevet.datasets.extraction import Extracted, extract
from facevet.faces.limits import QualityLimits
from facevet.learning.contract import Examples
from facevet.learning.rows import RowWriter
from facevet.media.sampling import Sampling
from facevet.pipeline.card import InputSpec
from facevet.protocols import block_ids

# Not the recipe's limits: a model learns from poor faces too, though it won't judge them.
_SMALLEST_FACE = QualityLimits().min_face_pixels


class Skipped(NamedTuple):
    sample: Sample
    reason: str
    detail: str = ""


@dataclass(frozen=True)
class Collected:
    examples: Examples
    samples: Sequence[Sample]
    """Those that gave rows."""
    rows: NDArray[np.int64]
    """For each row, its place in `samples`."""
    skipped: Sequence[Skipped]


def collect_examples(
    samples: Sequence[Sample],
    specs: Mapping[str, InputSpec],
    sampling: Sampling,
    folder: Path,
    features: bool = True,
    mapper: Mapper = map_threads,
) -> Collected:
    """Large inputs are mapped from a temporary file in `folder`."""
    writer = RowWriter(folder)
    kept, groups, counts, sizes, times, skipped = [], [], [], [], [], []
    found_all = extract(samples, specs, sampling, features, mapper)
    for sample, group, found in zip(samples, block_ids(samples), found_all, strict=True):
        seen = found.observation
        boxes = () if seen is None else seen.boxes
        usable = [row for row, box in enumerate(boxes) if min(box[2:]) >= _SMALLEST_FACE]
        if seen is None or not usable:
            skipped.append(Skipped(sample, found.reason or "face_too_small", found.error or ""))
            continue
        _refuse_non_finite(found)
        writer.append({name: values[usable] for name, values in found.inputs.items()})
        kept.append(sample)
        groups.append(group)
        counts.append(len(usable))
        sizes += [boxes[row][2:] for row in usable]
        times += [seen.times[row] for row in usable]
    rows = np.repeat(np.arange(len(kept)), counts)
    attack_types = [sample.attack_type if sample.label == "attack" else "" for sample in kept]
    examples = Examples(
        inputs=writer.finish(),
        labels=np.array([sample.label == "attack" for sample in kept], dtype=np.int64)[rows],
        groups=np.array(groups, dtype=np.int64)[rows],
        attack_types=np.array(attack_types, dtype=np.str_)[rows],
        face_sizes=np.array(sizes, dtype=np.int64).reshape(-1, 2),
        names=np.array([sample.name for sample in kept], dtype=np.str_)[rows],
        times=np.array(times, dtype=np.float64),
    )
    return Collected(examples, kept, rows, skipped)


def _refuse_non_finite(found: Extracted) -> None:
    if not all(np.isfinite(values).all() for values in found.inputs.values()):
        raise DataError(
            f"{found.sample.path} gives features that are not finite. Leave that file out."
        )
