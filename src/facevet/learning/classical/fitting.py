"""From labelled features to a fitted transform and classifier, and to its rivals."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import TOO_FEW_GROUPS, Floats, Indices, Labelled, Table
from facevet.learning.classical.classifier import Classifier, resample
from facevet.learning.classical.search import (
    Trial,
    ablate,
    best_trial,
    search,
    search_space,
    transformed_folds,
)
from facevet.learning.classical.settings import ClassicalSettings, SelectionSettings
from facevet.learning.classical.transform import Transform, fit_scaler

log = logging.getLogger(__name__)

MAX_RIVAL_ROWS = 4000
"""The others learn from no more rows than this, so that a table never costs hours of SVMs."""


@dataclass(frozen=True)
class Fitted:
    settings: ClassicalSettings
    """The recipe's, with a cross-validated count of components filled in."""
    transform: Transform
    classifier: Classifier
    trials: list[Trial]

    def scores(self, table: Table) -> Floats:
        return table.then(self.transform.apply).then(self.classifier.scores).read()


def fit_all(
    train: Labelled, validation: Labelled | None, settings: ClassicalSettings, seed: int
) -> Fitted:
    if settings.pca.components == "cv":
        settings = _with_best_count(train, settings, seed)
    transform = Transform.fit(train, validation, settings, seed)
    asked = settings.pca.components
    if transform.pca and isinstance(asked, int) and len(transform.pca.axes) < asked:
        log.warning(
            "The data allow %d components, so that many are kept and not %d. "
            "For more, add faces; to choose, set learner.pca.components.",
            *(len(transform.pca.axes), asked),
        )
    return fit_classifier(train, transform, settings, seed)


def fit_classifier(
    train: Labelled, transform: Transform, settings: ClassicalSettings, seed: int
) -> Fitted:
    trials = _search(train, settings, seed) if search_space(settings) else []
    found = best_trial(trials, settings).parameters if trials else {}
    rows = resample(transform.read(train.table), train.labels, settings.resampling, seed)
    classifier = Classifier(settings, seed, found).fit(*rows)
    if not classifier.converged:
        log.warning(
            "%s stopped before it converged. Set learner.scaling=standard, or raise "
            "learner.parameters.%s.max_iter.",
            *(classifier.name, classifier.name),
        )
    if not np.isfinite(classifier.scores(rows[0][:100])).all():
        raise TrainingError(
            f"{classifier.name} gives scores that are not numbers. Add faces that differ, set "
            "learner.scaling=standard, or choose another learner.classifier."
        )
    return Fitted(settings, transform, classifier, trials)


def _search(train: Labelled, settings: ClassicalSettings, seed: int) -> list[Trial]:
    folds = transformed_folds(train, settings, seed)
    if not folds:
        log.warning("The search %s, so %s keeps its defaults.", TOO_FEW_GROUPS, settings.classifier)
        return []
    trials = search(folds, settings, seed)
    if stopped := sum(trial.balanced_accuracy is None for trial in trials):
        log.info(
            "%d of %d %s settings did not converge and were left out. "
            "To give them longer, raise learner.search.max_iterations.",
            *(stopped, len(trials), settings.classifier),
        )
    return trials


def _with_best_count(train: Labelled, settings: ClassicalSettings, seed: int) -> ClassicalSettings:
    results = ablate(train, settings, [settings.lda], seed)
    if not results:
        raise TrainingError(
            f"learner.pca.components=cv {TOO_FEW_GROUPS}. Add data, or give a count instead."
        )
    best = max(results, key=lambda result: result.balanced_accuracy)
    return settings.changed(pca=settings.pca.model_copy(update={"components": best.components}))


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
