"""Giving a model a first stage, and choosing which faces that may settle."""

import logging
from collections.abc import Sequence
from typing import cast

import numpy as np
import onnx
from scipy.special import expit, logit

from facevet.core.errors import DataError, RecipeError
from facevet.core.threads import Mapper, map_threads
from facevet.core.types import Sample
from facevet.datasets.extraction import Extracted, extract
from facevet.learning.model_file import serialise, set_first_stage
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model
from facevet.recipes.schema import FirstStage, Recipe
from facevet.training.cards import validated_card

log = logging.getLogger(__name__)


def load_first_stage(recipe: Recipe, validation: Sequence[Sample]) -> Model | None:
    """Refuses, before any training, a first stage that could not be used."""
    if not recipe.first_stage:
        return None
    stage = Model.load(recipe.first_stage.model, threads=1)
    if stage.first_stage or (stage.card.task, stage.card.inputs) != (recipe.task, recipe.inputs):
        raise RecipeError(
            f"first_stage.model: {stage.origin} must have this recipe's task and inputs, and no "
            "first stage of its own. The method vit-student trains such a model."
        )
    if recipe.validation.refit or len({sample.label for sample in validation}) < 2:
        raise DataError(
            "A first stage is set on validation data of both classes that no fit has seen. "
            "Give some, and leave validation.refit off."
        )
    return stage


def cascade_card(
    recipe: Recipe,
    card: ModelCard,
    graph: onnx.ModelProto,
    stage: Model,
    validation: Sequence[Sample],
    mapper: Mapper,
) -> ModelCard:
    """Put the stage into the graph, and validate the whole. The stage settles only scores beyond
    those at which it would have spoiled the verdict of some validation frame, except for its
    `bpcer`."""
    settings = cast(FirstStage, recipe.first_stage)
    share, margin = settings.share, settings.margin
    set_first_stage(graph, stage, accept_below=0, reject_from=1, share_in_cascade=share)
    unsettled = validated_card(recipe, card, graph, validation, mapper)
    model = Model(serialise(graph, unsettled), "The export", threads=1)

    def frames(found: Extracted) -> list[tuple[float, bool, bool]]:
        """Each one's first score, whether it is an attack, and whether both stages stop it."""
        if not found.observation:
            return []
        scores = stage.scores(found.inputs), model.scores(found.inputs)
        return [
            (first, found.sample.label == "attack", both >= unsettled.accept_below)
            for first, both, quality in zip(*scores, found.observation.qualities, strict=True)
            if not card.quality.failure(quality)
        ]

    found = extract(validation, card.inputs, card.sampling, mapper=mapper)
    rows = [row for sample in map_threads(frames, found) for row in sample]
    caught = [first for first, is_attack, stopped in rows if is_attack and stopped]
    passed = [first for first, is_attack, stopped in rows if not is_attack and not stopped]
    low = float(min([unsettled.accept_below, *caught]))
    spared = sorted(passed, reverse=True)[int(settings.bpcer * len(passed)) :]
    high = max(unsettled.reject_from, float(np.nextafter(max(spared, default=0), 1)))
    if margin:
        low, high = float(expit(logit(low) - margin)), float(expit(logit(high) + margin))
    settled = sum(not low <= first < high for first, _, _ in rows)
    log.info(
        "The first stage settles scores below %.3f and from %.3f: %d of %d validation frames.",
        *(low, high, settled, len(rows)),
    )
    set_first_stage(graph, stage, accept_below=low, reject_from=high, share_in_cascade=share)
    # New thresholds could fall outside the band that the stage has just been given.
    return validated_card(recipe, unsettled, graph, validation, mapper, keep_thresholds=True)
