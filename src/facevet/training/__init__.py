"""From a recipe and data to one model file: the steps of a run, in order."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from facevet.core.files import write_atomically
from facevet.core.threads import Mapper, map_threads
from facevet.core.types import Sample
from facevet.datasets import Data, data_paths, read_datasets
from facevet.learning.contract import Learner
from facevet.learning.memory import add_memory
from facevet.learning.model_file import check_destination, serialise
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model
from facevet.protocols import Fold, training_fold
from facevet.recipes.loading import load_recipe
from facevet.recipes.schema import Recipe
from facevet.training.cards import refitted_card, unvalidated_card, validated_card
from facevet.training.examples import Skipped
from facevet.training.exporting import checked_graph
from facevet.training.fitting import Fitted, fit
from facevet.training.outputs import (
    outputs_folder,
    replacing_outputs,
    write_attention,
    write_skipped,
)
from facevet.training.splitting import (
    cut_keeping_copies,
    require_classes,
    thinned_for,
    without_leaks,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    learner: Learner
    card: ModelCard
    path: Path
    folder: Path
    """The method's pictures, tables, checkpoints and logs."""
    skipped: Sequence[Skipped]


def train(
    recipe: str | Path | Recipe,
    data: Data,
    out: str | Path,
    overrides: Mapping[str, Any] | None = None,
    mapper: Mapper = map_threads,
) -> Trained:
    """Fit a recipe and write its model file. Samples of a `test` split teach and choose nothing.

    `overrides` has dotted keys, as in `{"profile": "quick", "learner.epochs": 3}`.
    """
    recipe = load_recipe(recipe, overrides)
    check_destination(Path(out))
    samples = read_data(data)
    require_classes(recipe, [one for one in samples if one.split in (None, "train")])

    def cut(grouped: Sequence[Sample]) -> list[Fold]:
        return [training_fold(grouped, recipe.validation.share, recipe.seed)]

    [fold] = cut_keeping_copies(cut, samples)
    fold = thinned_for(recipe, without_leaks(fold))
    for note in fold.notes:
        log.info("%s", note)
    return train_fold(recipe, fold, Path(out), mapper)


def train_fold(recipe: Recipe, fold: Fold, out: Path, mapper: Mapper = map_threads) -> Trained:
    """Train on a fold that has been checked for leaks. The model file appears whole, and last."""
    require_classes(recipe, fold.train)
    folder = outputs_folder(out)
    with replacing_outputs(folder):
        fitted = fit(recipe, fold.train, fold.validation, folder, mapper)
        graph, card = _exported(recipe, fitted)
        card = validated_card(recipe, card, graph, fold.validation, mapper)
        if recipe.validation.refit and fold.validation:
            fitted = fit(recipe, [*fold.train, *fold.validation], [], folder, mapper)
            graph, refitted = _exported(recipe, fitted)
            card = refitted_card(refitted, card)
        if fitted.skipped:
            write_skipped(folder, fitted.skipped)
        fitted.learner.write_outputs(fitted.train, fitted.validation)
        if recipe.memory:
            add_memory(graph, card, fitted.train, recipe.memory)
        content = serialise(graph, card)
        if card.attention:
            write_attention(folder, Model(content), fitted.validation or fitted.train)
        write_atomically(out, content)
    return Trained(fitted.learner, card, out, folder, fitted.skipped)


def read_data(data: Data) -> list[Sample]:
    # Absolute, since a cluster's workers start in other folders.
    return read_datasets([path.absolute() for path in data_paths(data)])


def _exported(recipe: Recipe, fitted: Fitted) -> tuple[onnx.ModelProto, ModelCard]:
    card = unvalidated_card(recipe, fitted)
    graph = checked_graph(fitted, card)
    if recipe.quantise:
        from facevet.learning.quantising import quantise

        graph = quantise(graph)
    return graph, card
