"""Which frames of a video are looked at."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from facevet.core.schema import Strict

_HELD_SECONDS = 1.05
"""A frame that is shown for longer is held. One a second is still an ordinary rate."""
_REPEATS = (0.5, 1.0, 1.5, 2.0)


class Sampling(Strict):
    """`rate` takes `per_second` frames a second over the whole clip, and more in a clip too short
    to give `count` that way, and every held frame. `spread` and `random` take `count` frames,
    evenly or by a fixed seed. `first` takes one.
    """

    mode: Literal["rate", "spread", "random", "first", "all"] = "rate"
    per_second: float = Field(default=2.0, gt=0, le=120)
    count: int = Field(default=8, ge=1, le=100_000)

    def select(self, times: Sequence[float], end: float = 0.0) -> list[int]:
        """Rising indices into the times of a clip's frames. The last is shown until `end`."""
        total = len(times)
        if self.mode == "first":
            return [0]
        if self.mode == "all" or total <= self.count:
            return list(range(total))
        if self.mode == "random":
            return sorted(np.random.default_rng(0).choice(total, self.count, False).tolist())
        spread = [int((part + 0.5) * total / self.count) for part in range(self.count)]
        if self.mode == "spread":
            return spread
        # The first frame of each interval; the margin absorbs rounded timestamps.
        intervals = np.floor(np.asarray(times) * self.per_second + 0.01)
        firsts = np.unique(intervals, return_index=True)[1]
        held = np.flatnonzero(np.diff(times, append=end) > _HELD_SECONDS)
        return np.union1d(firsts if len(firsts) >= self.count else spread, held).tolist()


def showings(times: Sequence[float], end: float, index: int) -> list[float]:
    """The moments for which a frame counts.

    Screen recordings and animated pictures store a still stretch as one frame, which a few moving
    frames would outvote. So a held frame counts again each half second, until it fills a window.
    """
    start = times[index]
    length = (times[index + 1] if index + 1 < len(times) else end) - start
    repeats = _REPEATS if length > _HELD_SECONDS else ()
    return [start, *(start + delay for delay in repeats if delay < length)]
