"""From one person's frame scores and quality to a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from facevet.core.types import Verdict
from facevet.faces.quality import Quality
from facevet.faces.reasons import Reason
from facevet.pipeline.card import ModelCard
from facevet.pipeline.pooling import Stretch, could_hide_an_attack, flagged_stretches, pool

LEAST_FRAMES = 3


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    score: float | None = None
    reason: Reason | None = None
    flagged: tuple[Stretch, ...] = ()


def verdict_for(card: ModelCard, score: float) -> Verdict:
    if score >= card.reject_from:
        return "attack"
    return "bona_fide" if score < card.accept_below else "undetermined"


def judge(
    card: ModelCard,
    scores: Sequence[float],
    times: Sequence[float],
    qualities: Sequence[Quality],
    sampled: int,
) -> Judgement:
    """Judge a face that was seen at `times`, out of the `sampled` frames of its file.

    The score of a frame that fails the card's quality limits is never read. Such frames can't
    make an attack, and too many of them withhold `bona_fide`, since they could hide one.
    """
    if not len(times):
        return Judgement("undetermined", reason="no_face")
    failures = [card.quality.failure(quality) for quality in qualities]
    good = [row for row, failure in enumerate(failures) if failure is None]
    if len(good) < min(LEAST_FRAMES, sampled):
        return _unjudged(failures)
    good_scores, good_times = [scores[row] for row in good], [times[row] for row in good]
    score = pool(good_scores, good_times, card.pooling)
    verdict = verdict_for(card, score)
    if verdict == "attack":
        flagged = flagged_stretches(good_scores, good_times, card.pooling, card.reject_from)
        return Judgement(verdict, score, flagged=flagged if sampled > 1 else ())
    known = [None if failure else scores[row] for row, failure in enumerate(failures)]
    mostly_poor = 2 * len(good) <= len(times)
    if mostly_poor or could_hide_an_attack(known, times, card.pooling, card.reject_from):
        return _unjudged(failures)
    return Judgement(verdict, score, "uncertain" if verdict == "undetermined" else None)


def _unjudged(failures: Sequence[Reason | None]) -> Judgement:
    commonest = Counter(filter(None, failures)).most_common(1)
    return Judgement("undetermined", reason=commonest[0][0] if commonest else "too_few_frames")
