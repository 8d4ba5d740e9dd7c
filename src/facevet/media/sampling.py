"""Which frames of a video are looked at."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from facevet.schema import Strict


class Sampling(Strict):
    """`rate` takes `per_second` frames a second over the whole clip, and more in a clip too short
    to give `count` that way. `spread` and `random` take `count` frames, evenly or by a fixed seed.
    `first` takes one.
    """

    mode: Literal["rate", "spread", "random", "first", "all"] = "rate"
    per_second: float = Field(default=2.0, gt=0, le=120)
    count: int = Field(default=8, ge=1, le=100_000)

    def select(self, times: Sequence[float]) -> list[int]:
        """Rising indices into the times of a clip's frames."""
        total = len(times)
        if self.mode == "first":
            return [0]
        if self.mode == "all" or total <= self.count:
            return list(range(total))
        if self.mode == "random":
            return sorted(np.random.default_rng(0).choice(total, self.count, False).tolist())
        if self.mode == "rate":
            # The first frame of each interval; the margin absorbs rounded timestamps.
            intervals = np.floor(np.asarray(times) * self.per_second + 0.01)
            firsts = np.unique(intervals, return_index=True)[1]
            if len(firsts) >= self.count:
                return firsts.tolist()
        return [int((part + 0.5) * total / self.count) for part in range(self.count)]
