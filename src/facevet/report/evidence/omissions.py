"""What a check of one file left out, in sentences."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

from facevet.core.tasks import TASKS, attacks_in_words
from facevet.core.types import Task
from facevet.faces.tracking import Choice
from facevet.pipeline.card import ModelCard
from facevet.pipeline.phrases import stretches
from facevet.pipeline.pooling import Stretch
from facevet.pipeline.results import MediaFacts, Result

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
        yield f"Bystanders and faces in passing ({bystanders}). They don't count in the verdict."
    beyond = [kind for task in cards for kind in TASKS[task].beyond if kind != "sound"]
    if untested := [kind for kind in beyond if kind in result.not_checked]:
        yield f"Untested kinds of attack: {attacks_in_words(untested)}."
    for task, facts in TASKS.items():
        attacks, judged = attacks_in_words(facts.looks_for).capitalize(), result.tasks.get(task)
        if judged is None:
            yield f"{attacks}: the {task} check was not run."
        elif (judged.accept_below, judged.reject_from) != (
            cards[task].accept_below,
            cards[task].reject_from,
        ):
            yield f"The {task} model's own thresholds, at which its error rates were measured."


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
    if media.frames > media.sampled:
        yield "Attacks of a second or less, which may fall between the sampled frames."


def _unjudged_stretches(result: Result, task: Task, duration: float) -> list[Stretch]:
    judged = {
        time
        for face in result.faces
        for time, score in zip(face.times, face.tasks[task].scores, strict=True)
        if score is not None
    }
    steps = pairwise(sorted(judged | {0.0, duration}))
    return [(start, end) for start, end in steps if end - start > _NOTABLE_GAP_SECONDS]
