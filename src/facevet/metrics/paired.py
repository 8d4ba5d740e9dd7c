"""How two systems differ on the same samples.

Both meet each resample, so what makes a person easy or hard for both cancels out.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facevet.metrics.bootstrap import RESAMPLES, GroupBootstrap, difference_interval
from facevet.metrics.curves import Floats, auc, eer, share
from facevet.metrics.summary import Outcomes

Mask = NDArray[np.bool_]


class _Gap(NamedTuple):
    value: float
    resampled: Floats


def paired_differences(
    ours: Outcomes, theirs: Outcomes, folds: NDArray[np.integer]
) -> list[dict[str, float | None]]:
    """Ours less theirs, with 95% intervals: for each fold, and then for the folds' mean.

    AUC and EER are of the rows that both scored. HTER is of all rows, each side by its verdicts.
    """
    bootstrap, everything = GroupBootstrap(ours.groups), np.ones(len(ours), bool)
    both = ~np.isnan(ours.scores + theirs.scores)

    def classes(rows: Mask) -> list[Mask]:
        return [rows & ~ours.is_attack, rows & ours.is_attack]

    def measured(side: Outcomes, rows: Mask) -> dict[str, _Gap]:
        found = dict.fromkeys(("auc", "eer", "hter"), _Gap(math.nan, np.full(RESAMPLES, np.nan)))
        if all(map(np.any, classes(rows & both))):
            ranked = side.is_attack[rows & both], side.scores[rows & both]
            areas, rates = bootstrap.rankings(side.scores, classes(rows & both))
            found |= {"auc": _Gap(auc(*ranked), areas), "eer": _Gap(eer(*ranked).rate, rates)}
        if all(map(np.any, classes(rows))):
            hter = np.mean([side.errors[own].mean() for own in classes(rows)])
            found["hter"] = _Gap(float(hter), bootstrap.hters(side.errors, classes(rows)))
        return found

    def gaps(rows: Mask) -> dict[str, _Gap]:
        first, second = measured(ours, rows), measured(theirs, rows)
        return {
            key: _Gap(gap.value - second[key].value, gap.resampled - second[key].resampled)
            for key, gap in first.items()
        }

    def stated(found: dict[str, _Gap], rows: Mask) -> dict[str, float | None]:
        row: dict[str, float | None] = {}
        for key, gap in found.items():
            among = rows if key == "hter" else rows & both
            groups = min(map(bootstrap.count_groups, classes(among)))
            known = not math.isnan(gap.value)
            ends = difference_interval(gap.resampled, groups) if known else None
            row[key] = float(gap.value) if known else None
            row[f"{key}_low"], row[f"{key}_high"] = ends or (None, None)
        return row | {"scored_by_both": int(np.sum(rows & both))}

    parts = [folds == fold for fold in np.unique(folds)]
    of_parts = list(map(gaps, parts))
    mean = {key: _mean([found[key] for found in of_parts]) for key in of_parts[0]}
    return [*map(stated, of_parts, parts), stated(mean, everything)]


def _mean(gaps: Sequence[_Gap]) -> _Gap:
    """A resample may miss a small fold's people, and is then the mean of the other folds."""
    resampled = np.array([gap.resampled for gap in gaps])
    means = share(np.nansum(resampled, axis=0), np.isfinite(resampled).sum(axis=0))
    return _Gap(float(np.mean([gap.value for gap in gaps])), means)
