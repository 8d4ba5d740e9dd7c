"""Which frames of a video are looked at."""

from typing import Literal

from pydantic import Field

from facevet.schema import Strict


class Sampling(Strict):
    """`rate` takes `per_second` frames a second over the whole clip, and more in a clip too short
    to give `count` that way. `spread` and `random` take `count` frames, evenly or by a fixed seed.
    """

    mode: Literal["rate", "spread", "random", "first", "all"] = "rate"
    per_second: float = Field(2.0, gt=0, le=120)
    count: int = Field(8, ge=1, le=100_000)
