"""From one person's frame scores to one score, and to the stretches that look like an attack."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from facevet.pipeline.card import Pooling

Stretch = tuple[float, float]
"""Start and end, in seconds."""

_NORMAL = NormalDist()
_STEADY_QUANTILE = 0.9
_SHORT_CLIP_FRAMES = 10
_SUSPECT_SHARE, _SURE_SHARE = 0.15, 0.04
_EDGE = 1e-6
_MOST_NOISE = 1.5
"""In logits. A score that swings further is taken for an attack that comes and goes."""


def pool(scores: Sequence[float], times: Sequence[float], pooling: Pooling) -> float:
    """The mean, or the worst window where that is higher."""
    if len(scores) == 1:
        return float(scores[0])
    mean = float(np.mean(scores))
    if pooling.rule == "mean":
        return mean
    return max(mean, float(_window_scores(scores, _window_frames(times, pooling)).max()))


def flagged_stretches(
    scores: Sequence[float], times: Sequence[float], pooling: Pooling, threshold: float
) -> tuple[Stretch, ...]:
    """From the first to the last suspect frame of each run of windows that reach `threshold`."""
    length = _window_frames(times, pooling)
    suspect = np.asarray(scores) >= threshold
    windows = _window_scores(scores, length) >= threshold
    if windows.any():
        suspect &= np.convolve(windows, np.ones(length)) > 0
    return _runs(np.asarray(times)[suspect], pooling)


def suspect_stretches(
    scores: Sequence[float], times: Sequence[float], pooling: Pooling, threshold: float
) -> tuple[Stretch, ...]:
    """Attack frames that pooling would outvote, being brief or scattered.

    One odd frame in a long clip is bound to come, so it takes two in a row or a share of all
    frames, neither of which grows likelier with the clip's length.
    """
    if max(scores) < threshold:
        return ()
    logits, sure = log_odds(scores), log_odds((1 + threshold) / 2)
    # A model that is made for averaging often crosses its threshold in single frames.
    limit = sure if pooling.rule == "mean" else log_odds(threshold)
    gain = _chance_gain(np.abs(logits - np.median(logits)), len(logits), _SHORT_CLIP_FRAMES)
    suspect, beyond_chance = logits >= limit, logits - gain >= limit
    if (
        suspect.sum() >= max(_SUSPECT_SHARE * len(logits), 2)
        or np.mean(logits - gain >= sure) >= _SURE_SHARE
        or np.any(beyond_chance[1:] & beyond_chance[:-1])
    ):
        return _runs(np.asarray(times)[suspect], pooling)
    return ()


def could_hide_an_attack(
    scores: Sequence[float | None], times: Sequence[float], pooling: Pooling, threshold: float
) -> bool:
    """Whether some window's median would reach `threshold` if its unscored frames did."""
    if pooling.rule == "mean" or None not in scores:
        return False
    length = _window_frames(times, pooling)
    unscored = sliding_window_view([score is None for score in scores], length)
    suspect = sliding_window_view([score is None or score >= threshold for score in scores], length)
    return bool(np.any(unscored.any(axis=1) & (2 * suspect.sum(axis=1) >= length)))


def log_odds(scores: ArrayLike) -> NDArray[np.float64]:
    """Finite for 0 and 1, to which float32 rounds a sure score."""
    clipped = np.clip(np.asarray(scores, np.float64), _EDGE, 1 - _EDGE)
    return np.log(clipped / (1 - clipped))


def _runs(moments: NDArray[np.float64], pooling: Pooling) -> tuple[Stretch, ...]:
    runs = np.split(moments, np.flatnonzero(np.diff(moments) > pooling.window_seconds) + 1)
    return tuple((float(run[0]), float(run[-1])) for run in runs if len(run))


def _window_frames(times: Sequence[float], pooling: Pooling) -> int:
    """An odd number, so that a window's median is the word of its majority."""
    step = max(float(np.median(np.diff(times))), 1e-3) if len(times) > 1 else 1.0
    return min(2 * round(pooling.window_seconds / step / 2) + 1, len(times))


def _window_scores(scores: Sequence[float], length: int) -> NDArray[np.float64]:
    """The upper median of each window, less what the worst of so many would gain by chance."""
    medians = np.sort(sliding_window_view(log_odds(scores), length))[:, length // 2]
    # Measured between neighbouring windows, the noise is hardly raised by one fake stretch.
    jumps = np.abs(medians[length:] - medians[:-length]) / np.sqrt(2)
    gain = _chance_gain(jumps, len(medians) / length) if len(jumps) >= 2 * length else 0
    return 1 / (1 + np.exp(gain - medians))


def _chance_gain(deviations: NDArray[np.float64], tries: float, free: int = 1) -> float:
    """Sidak's correction, in logits. It holds the upper quantiles of a real face's worst of so
    many `tries` where they are for `free` tries, so false alarms don't grow with a clip's length.
    """
    noise = min(float(np.median(deviations)) / 0.6745, _MOST_NOISE)
    worst, usual = (_NORMAL.inv_cdf(_STEADY_QUANTILE ** (1 / n)) for n in (tries, free))
    return noise * max(worst - usual, 0)
