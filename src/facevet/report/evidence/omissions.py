"""What a check of one file left out, in sentences."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import get_args

from facevet.core.types import Task
from facevet.faces.tracking import Choice
from facevet.pipeline.card import ModelCard
from facevet.pipeline.pooling import Stretch
from facevet.pipeline.results import MediaFacts, Result
from facevet.report.coverage import TASK_ATTACKS, attacks_in_words
from facevet.report.evidence.phrases import stretches

_NOTABLE_GAP_SECONDS = 1.5


def omissions(result: Result, cards: Mapping[Task, ModelCard], choice: Choice) -> Iterator[str]:
    if result.media is None:
        yield "Anything, since the file can't be read."
        return
    if result.media.kind == "video":
        yield "Sound."
        yield from _skipped_time(result, result.media, cards)
    if choice == "largest":
        yield "Any face but the largest."
    elif choice is not None:
        yield f"Any face but the one at {','.join(map(str, choice))}."
    if bystanders := sum(not face.counts for face in result.faces):
        yield f"Bystanders who could not be judged ({bystanders}). They don't count in the verdict."
    untested = dict.fromkeys(kind for task in result.tasks.values() for kind in task.not_checked)
    untested.pop("sound", None)
    if untested:
        yield f"Untested kinds of attack: {attacks_in_words(untested)}."
    for task in get_args(Task):
        if task not in cards:
            yield f"{TASK_ATTACKS[task].capitalize()}: the {task} check was not run."


def _skipped_time(
    result: Result, media: MediaFacts, cards: Mapping[Task, ModelCard]
) -> Iterator[str]:
    if skipped := media.frames - media.sampled:
        yield f"{skipped:,} of the {media.frames:,} frames, which were skipped."
    for task, card in cards.items():
        if gaps := _unjudged_stretches(result, task, media.duration):
            yield f"{stretches(gaps)}, where the {task} model judged no face."
        if card.pooling.rule == "mean":
            yield (
                f"Short attacks: the {task} model averages over the whole clip, so read its "
                "scores over time as well as its verdict."
            )
    if windows := [c.pooling.window_seconds for c in cards.values() if c.pooling.rule != "mean"]:
        yield f"Attacks shorter than {max(windows):g} seconds, which nearby frames may outvote."


def _unjudged_stretches(result: Result, task: Task, duration: float) -> list[Stretch]:
    judged = {
        time
        for face in result.faces
        for time, score in zip(face.times, face.tasks[task].scores, strict=True)
        if score is not None
    }
    steps = pairwise(sorted(judged | {0.0, duration}))
    return [(start, end) for start, end in steps if end - start > _NOTABLE_GAP_SECONDS]
