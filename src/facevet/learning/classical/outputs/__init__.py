"""The tables and pictures that every classical method writes beside its model."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from facevet.core.errors import TrainingError
from facevet.learning.classical.folds import Ablation, ablate
from facevet.learning.classical.labelled import Labelled
from facevet.learning.classical.outputs import pictures, tables
from facevet.learning.classical.outputs.comparison import compare
from facevet.learning.classical.selection import MAX_FEATURES
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.contract import Examples
from facevet.tables import write_rows

if TYPE_CHECKING:
    from facevet.learning.classical.learner import ClassicalLearner

log = logging.getLogger(__name__)


def write_shared_outputs(
    learner: ClassicalLearner, train: Examples, validation: Examples | None
) -> None:
    folder, seed, settings = learner.run.folder, learner.run.seed, learner.fitted.settings
    parts = {"train": train} | ({"validation": validation} if validation else {})
    rows = {part: learner.labelled(examples) for part, examples in parts.items()}
    names, transform = learner.feature_names, learner.transform

    contenders = compare(learner.fitted, rows, seed)
    ablation = _ablation(rows["train"], settings, seed) if settings.outputs.ablation else []

    tables.write_summary(folder, learner.fitted, parts, len(names))
    tables.write_classifiers(folder, contenders)
    tables.write_search(folder, contenders)
    write_rows(folder / "ablation.csv", [result._asdict() for result in ablation])
    if transform.pca:
        tables.write_components(folder, transform.pca)
    if transform.selection:
        tables.write_selection(folder, transform.selection, names)
    if settings.outputs.features and len(names) <= MAX_FEATURES:
        tables.write_features(folder, parts, learner.input_name, names)
    if not settings.outputs.pictures:
        return

    pictures.draw_data(folder, parts)
    pictures.draw_faces(folder, learner)
    pictures.draw_results(folder, contenders)
    if transform.pca or transform.lda:
        pictures.draw_reduction(folder, learner.fitted, rows["train"])
    if ablation:
        pictures.draw_ablation(folder, ablation, settings.classifier)


def _ablation(train: Labelled, settings: ClassicalSettings, seed: int) -> list[Ablation]:
    """Its folds are smaller than the data, so it can fail where the model's own fit did not."""
    lda = "components" if settings.lda == "none" else settings.lda
    try:
        return ablate(train, settings, ["none", lda], seed)
    except TrainingError as error:
        log.warning("The ablation is left out. %s", error)
        return []
