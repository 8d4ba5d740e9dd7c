"""How often each file is drawn, and how often it is made into an attack."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from facevet.errors import DataError
from facevet.synthesis.chance import Chance
from facevet.types import Sample


def draw_plan(
    samples: Sequence[Sample], rows: int, chance: Chance
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The sample behind each row, in rising order, and whether its attack is to be made up.

    Each source gets as many made-up attacks as bring it to half, or else its look would give
    the class away.
    """
    weights = np.array([_weight(sample) for sample in samples])
    live = np.array([sample.label == "bona_fide" for sample in samples])
    sources = np.array([sample.source for sample in samples])
    made_up_share = np.zeros(len(samples))
    for source in np.unique(sources[live]):
        own = sources == source
        lacking = weights[own].sum() / 2 - weights[own & ~live].sum()
        made_up_share[own & live] = max(lacking, 0) / weights[own & live].sum()
    drawn = np.sort(chance.generator.choice(len(samples), rows, p=weights / weights.sum()))
    return drawn, chance.generator.random(rows) < made_up_share[drawn]


def _weight(sample: Sample) -> float:
    text = sample.columns.get("weight") or "1"
    try:
        weight = float(text.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not 0 < weight < math.inf:
        raise DataError(f"{sample.name}: the weight {text!r} is not a number above 0.")
    return weight
