import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facevet.learning.deep.batches import in_batches, shuffled


@given(steps=st.integers(4, 40), seed=st.integers(0, 2**32 - 1))
def test_shuffling_keeps_every_row_and_each_pair_in_one_batch(steps, seed):
    order = shuffled(steps * 8, True, np.random.default_rng(seed))
    assert sorted(order) == list(range(steps * 8)) != order.tolist()
    for batch in in_batches(order, 8):
        assert set(batch ^ 1) == set(batch)
