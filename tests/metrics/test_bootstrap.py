import numpy as np
import pytest
from scipy import stats

from facevet.metrics import auc, eer
from facevet.metrics.bootstrap import GroupBootstrap


def everyone(errors):
    return np.ones(len(errors), bool)


def test_repeating_each_frame_does_not_narrow_an_interval():
    errors = np.arange(40) < 10
    alone = GroupBootstrap(np.arange(40)).rate_interval(errors, everyone(errors))
    frames = errors.repeat(50)
    assert GroupBootstrap(np.arange(40).repeat(50)).rate_interval(frames, everyone(frames)) == alone
    low, high = GroupBootstrap(np.arange(2000)).rate_interval(frames, everyone(frames))
    assert high - low < (alone[1] - alone[0]) / 5


@pytest.mark.parametrize("count", [400, 30_000])
def test_independent_rows_get_the_binomial_interval_with_or_without_bundles(count):
    errors = np.arange(count) < count // 5
    exact = stats.binomtest(count // 5, count).proportion_ci()
    found = GroupBootstrap(np.arange(count)).rate_interval(errors, everyone(errors))
    assert found == pytest.approx(tuple(exact), abs=0.12 * (exact.high - exact.low))


def test_no_errors_in_a_few_groups_is_not_a_rate_of_zero():
    errors = np.zeros(1000, bool)
    found = GroupBootstrap(np.arange(10).repeat(100)).rate_interval(errors, everyone(errors))
    assert found == pytest.approx(tuple(stats.binomtest(0, 10).proportion_ci()))
    assert GroupBootstrap(np.zeros(1000)).rate_interval(errors, everyone(errors)) is None


def test_a_few_groups_that_happen_to_agree_still_leave_doubt():
    errors = np.tile([True, False], 8)
    low, high = GroupBootstrap(np.arange(8).repeat(2)).rate_interval(errors, everyone(errors))
    assert low < 0.35 < 0.65 < high


def test_ranking_intervals_match_a_plain_resampling_of_people():
    random = np.random.default_rng(0)
    people, labels = np.arange(60).repeat(40), np.tile([False, True], 1200)
    scores = labels * (1.5 + random.normal(0, 0.8, 60)[people]) + random.normal(size=2400)
    rows_of = np.arange(2400).reshape(60, 40)
    resamples = (rows_of[random.integers(60, size=60)].ravel() for _ in range(600))
    plain = [
        (auc(labels[rows], scores[rows]), eer(labels[rows], scores[rows]).rate)
        for rows in resamples
    ]
    expected = np.quantile(plain, [0.025, 0.975], axis=0).T
    np.testing.assert_allclose(
        GroupBootstrap(people).ranking_intervals(labels, scores), expected, atol=0.008
    )
