"""A target error rate, and whether a sample is large enough to show it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from facevet.core.errors import DataError, FacevetError
from facevet.evaluation.sheet import Sheet

_DOUBT = 0.05
_MAX_NAMED = 8


@dataclass(frozen=True)
class Target:
    rate: Literal["apcer", "bpcer"]
    value: float

    def __post_init__(self) -> None:
        if not 1e-9 <= self.value < 1:
            raise FacevetError(
                f"--{self.rate} {self.value:g} is not a share above 0 and below 1. "
                "For 5%, write 0.05. No sample can show a rate of 0."
            )

    def __str__(self) -> str:
        return f"{self.rate.upper()} {100 * self.value:g}%"

    @property
    def recordings_needed(self) -> int:
        """With fewer, even no error at all would not show the target with 95% confidence."""
        return math.ceil(math.log(_DOUBT) / math.log1p(-self.value))


def refuse_unsupported(target: Target, sheet: Sheet) -> None:
    """An APCER has to hold for every attack type, so each needs enough recordings of its own."""
    outcomes = sheet.outcomes
    scored = ~np.isnan(outcomes.scores)
    for label, rows in (("bona fide", ~outcomes.is_attack), ("attack", outcomes.is_attack)):
        if not scored[rows].any():
            raise DataError(
                f"The data hold no {label} sample with a score. A threshold trades one class's "
                "errors for the other's, so add samples of both."
            )
    if target.rate == "apcer":
        kinds = {
            f"{name} attack".strip(): rows for name, rows in outcomes.rows_of_each_attack_type()
        }
    else:
        kinds = {"bona fide": np.flatnonzero(~outcomes.is_attack)}
    recordings = {kind: sheet.recordings[rows[scored[rows]]] for kind, rows in kinds.items()}
    counts = {kind: len(np.unique(values)) for kind, values in recordings.items()}
    short = [
        f"the {len(recordings[kind]):,} scored {kind} samples come from {count:,}"
        for kind, count in counts.items()
        if count < target.recordings_needed
    ]
    if short:
        each = " of each attack type" if len(kinds) > 1 else ""
        raise DataError(
            f"Too few data for {target}: it needs at least {target.recordings_needed:,} "
            f"independent recordings{each}, and {'; '.join(short[:_MAX_NAMED])}. A recording's "
            f"frames count as one. {_remedy(target, min(counts.values()))}"
        )


def _remedy(target: Target, count: int) -> str:
    more = f"Add {target.recordings_needed - count:,} more recordings or separate photos"
    lowest = math.ceil(1000 * (1 - _DOUBT ** (1 / max(count, 1)))) / 1000
    return f"{more}, or ask for --{target.rate} {lowest:g}." if lowest < 0.5 else f"{more}."
