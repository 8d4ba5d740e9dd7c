"""Which files and how many of their frames are read, so that time does not grow with the data."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple, get_args

from facevet.core.types import Label, Sample
from facevet.media.opening import is_still

FRAMES_A_CLASS = 100
_FRAMES_A_VIDEO = 40


class Order(NamedTuple):
    sample: Sample
    frames: int
    is_photo: bool


def thinned(samples: Sequence[Sample]) -> list[Order]:
    """Evenly spaced files in their given order. Attack types share their class's frames equally."""
    orders: dict[int, Order] = {}
    for label in get_args(Label):
        kinds = defaultdict(list)
        for place, sample in enumerate(samples):
            if sample.label == label:
                kinds[sample.attack_type].append(place)
        turns = zip_longest(*([kind] * len(places) for kind, places in kinds.items()))
        taken = list(islice((k for k in chain(*turns) if k is not None), FRAMES_A_CLASS))
        photos = {
            place: is_still(samples[place].path)
            for kind, places in kinds.items()
            for place in _spread(places, taken.count(kind))
        }
        stills = sum(photos.values())
        each = min((FRAMES_A_CLASS - stills) // max(len(photos) - stills, 1), _FRAMES_A_VIDEO)
        for place, is_photo in photos.items():
            orders[place] = Order(samples[place], 1 if is_photo else each, is_photo)
    return [orders[place] for place in sorted(orders)]


def _spread(places: Sequence[int], count: int) -> list[int]:
    return [places[(2 * step + 1) * len(places) // (2 * count)] for step in range(count)]
