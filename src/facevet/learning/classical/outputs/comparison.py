"""Other classifiers beside the model's own, before and after selection."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.fitting import Fitted, fit_classifier
from facevet.learning.classical.labelled import Labelled
from facevet.learning.classical.settings import SelectionSettings
from facevet.learning.classical.transform import Transform, fit_scaler

log = logging.getLogger(__name__)

MAX_RIVAL_ROWS = 4000
"""The others learn from no more rows than this, so that a table never costs hours of SVMs."""


@dataclass(frozen=True)
class Contender:
    fitted: Fitted
    results: dict[str, tuple[Indices, Floats]]
    """The labels and scores of each part. Those of `train` are of the rows it learnt from."""

    @property
    def name(self) -> str:
        selected = ", selected" if self.fitted.transform.selection else ""
        return self.fitted.classifier.name + selected


def compare(own: Fitted, parts: Mapping[str, Labelled], seed: int) -> list[Contender]:
    """The model's own classifier comes first."""
    contenders = [_scored(own, parts)]
    train = parts["train"]
    if len(train) > MAX_RIVAL_ROWS:
        by_class = np.argsort(train.labels, kind="stable")
        spaced = np.linspace(0, len(train) - 1, MAX_RIVAL_ROWS).round().astype(int)
        train = train.take(np.sort(by_class[spaced]))

    variants = [(own.settings, own.transform.selection)]
    if own.transform.selection:
        variants.append((own.settings.changed(selection=SelectionSettings()), None))
    transforms = {(own.settings.chosen_scaling, own.transform.selection is None): own.transform}
    for name in dict.fromkeys([own.classifier.name, *own.settings.outputs.compare]):
        for variant, selection in variants:
            settings = variant.changed(classifier=name)
            if settings == own.settings:
                continue
            key = settings.chosen_scaling, selection is None
            try:
                if key not in transforms:
                    unreduced = Transform(fit_scaler(train.table, settings), selection)
                    transforms[key] = unreduced.with_reduction(train, settings, seed)
                rival = fit_classifier(train, transforms[key], settings, seed)
            except TrainingError as error:
                log.warning("classifiers.csv leaves out %s. %s", name, error)
            else:
                contenders.append(_scored(rival, {**parts, "train": train}))
    return contenders


def _scored(fitted: Fitted, parts: Mapping[str, Labelled]) -> Contender:
    results = {part: (rows.labels, fitted.scores(rows.table)) for part, rows in parts.items()}
    return Contender(fitted, results)
