"""Random pictures for property tests."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def pictures(draw, smallest=1, largest=40, channels=(3,)):
    """Any shape, from flat through faint (where ties abound) to full-range noise."""
    shape = (*(draw(st.integers(smallest, largest)) for _ in range(2)), *channels)
    spread = draw(st.sampled_from([256, 24, 6, 2, 1]))
    low = draw(st.integers(0, 256 - spread))
    generator = np.random.default_rng(draw(st.integers(0, 2**16)))
    return generator.integers(low, low + spread, shape).astype(np.uint8)


def grey_pictures(smallest=1, largest=40):
    return pictures(smallest, largest, channels=())
