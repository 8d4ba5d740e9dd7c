"""Cross-validated choices: a classifier's parameters, and the count of components.

Every step is fitted inside each fold, and only once.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import ParameterGrid, ParameterSampler

from facevet.core.errors import TrainingError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.learning.classical.blocks import Floats, Indices, Labelled
from facevet.learning.classical.by_name import kind_of
from facevet.learning.classical.classifier import Classifier, resample
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.classical.transform import Transform

GRID_FACTORS = (0.25, 0.5, 1, 2, 4)

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Fold:
    """Rows as a classifier receives them. Only the training rows are resampled."""

    features: Floats
    labels: Indices
    held_features: Floats
    held_labels: Indices

    @classmethod
    def of(
        cls, train: Labelled, held: Labelled, transform: Transform, resampling: str, seed: int
    ) -> Self:
        features, labels = resample(transform.read(train.table), train.labels, resampling, seed)
        return cls(features, labels, transform.read(held.table), held.labels)


def transformed_folds(rows: Labelled, settings: ClassicalSettings, seed: int) -> list[Fold]:
    return [
        Fold.of(train, held, Transform.fit(train, None, settings, seed), settings.resampling, seed)
        for train, held in rows.folds(settings.search.folds, seed)
    ]


def balanced_accuracy(folds: Sequence[Fold], predictions: Sequence[np.ndarray]) -> float:
    """Over all held-out rows together, as a fold of whole groups may hold only one class."""
    labels = np.concatenate([fold.held_labels for fold in folds])
    return float(balanced_accuracy_score(labels, np.concatenate(predictions)))


class Ablation(NamedTuple):
    components: int
    lda: str
    balanced_accuracy: float


def ablate(
    rows: Labelled, settings: ClassicalSettings, lda_sources: Sequence[str], seed: int
) -> list[Ablation]:
    """Cross-validate each candidate count of components, with the classifier left unsearched."""
    widest = settings.changed(
        pca=settings.pca.model_copy(update={"components": max(settings.pca.candidates)}), lda="none"
    )
    splits = [
        (train, held, Transform.fit(train, None, widest, seed))
        for train, held in rows.folds(settings.search.folds, seed)
    ]
    if not splits:
        return []
    rank = min(len(transform.pca.axes) for *_, transform in splits if transform.pca)
    counts = sorted({min(count, rank) for count in settings.pca.candidates})

    def measure(variant: tuple[int, str]) -> Ablation:
        count, lda = variant
        folds, predictions = [], []
        for train, held, transform in splits:
            narrowed = replace(transform, pca=transform.pca and transform.pca.keeping(count))
            fold = Fold.of(train, held, narrowed.with_lda(train, lda), settings.resampling, seed)
            classifier = Classifier(settings, seed).fit(fold.features, fold.labels)
            folds.append(fold)
            predictions.append(classifier.predict(fold.held_features))
        return Ablation(count, lda, balanced_accuracy(folds, predictions))

    variants = [(count, lda) for lda in lda_sources for count in counts]
    return list(track(map_threads(measure, variants), "Trying components", len(variants)))


class Trial(NamedTuple):
    phase: int
    parameters: Parameters
    balanced_accuracy: float | None
    """None if a fit stopped at the iteration cap. Such a trial is never chosen."""


def search_space(settings: ClassicalSettings) -> Parameters:
    """What there is to draw: nothing that the recipe has set itself."""
    fixed = settings.parameters.get(settings.classifier, {})
    space = kind_of(settings.classifier).search_space if settings.search.draws else {}
    return {name: choices for name, choices in space.items() if name not in fixed}


def search(folds: Sequence[Fold], settings: ClassicalSettings, seed: int) -> list[Trial]:
    space, draws = search_space(settings), settings.search.draws
    if all(isinstance(choices, list) for choices in space.values()):
        draws = min(draws, len(ParameterGrid(space)))
    drawn = [
        {name: np.asarray(value).item() for name, value in draw.items()}
        for draw in ParameterSampler(space, draws, random_state=seed)
    ]
    trials = _try_all(1, drawn, folds, settings, seed)
    best = best_trial(trials, settings).parameters
    refined = [name for name in kind_of(settings.classifier).refined if name in space]
    if Classifier(settings, seed, best).estimator.get_params().get("kernel") == "linear":
        refined = [name for name in refined if name != "gamma"]
    grid = ParameterGrid({name: [best[name] * f for f in GRID_FACTORS] for name in refined})
    nearby = [best | point for point in grid if best | point != best]
    return trials + _try_all(2, nearby, folds, settings, seed)


def best_trial(trials: Sequence[Trial], settings: ClassicalSettings) -> Trial:
    """The earliest of the best."""
    converged = [trial for trial in trials if trial.balanced_accuracy is not None]
    if not converged:
        raise TrainingError(
            f"None of the search's {len(trials)} {settings.classifier} settings converged in "
            f"{settings.search.max_iterations:,} iterations. Raise learner.search.max_iterations "
            "or learner.search.draws, or set learner.scaling=standard."
        )
    return max(converged, key=lambda trial: trial.balanced_accuracy or 0)


def _try_all(
    phase: int,
    candidates: Sequence[Parameters],
    folds: Sequence[Fold],
    settings: ClassicalSettings,
    seed: int,
) -> list[Trial]:
    families = defaultdict(list)
    for index in sorted(range(len(candidates)), key=lambda i: candidates[i].get("n_estimators", 0)):
        families[_family(candidates[index], folds)].append(index)

    def try_family(indices: list[int]) -> list[tuple[int, float | None]]:
        members = [candidates[index] for index in indices]
        return list(zip(indices, _cross_validate(members, folds, settings, seed), strict=True))

    results = map_threads(try_family, list(families.values()))
    description = f"Searching {settings.classifier}, phase {phase}"
    merits = dict(pair for pairs in track(results, description, len(families)) for pair in pairs)
    return [Trial(phase, candidate, merits[index]) for index, candidate in enumerate(candidates)]


def _family(candidate: Parameters, folds: Sequence[Fold]) -> str:
    """Equal for forests that differ only in size, so that one can be grown from another."""
    shared = {name: value for name, value in candidate.items() if name != "n_estimators"}
    if rule := shared.get("max_features"):
        widths = [fold.features.shape[1] for fold in folds]
        count = {"sqrt": math.sqrt, "log2": math.log2}.get(rule, lambda width: rule * width)
        shared["max_features"] = [max(1, int(count(width))) for width in widths]
    return repr(shared)


def _cross_validate(
    family: Sequence[Parameters], folds: Sequence[Fold], settings: ClassicalSettings, seed: int
) -> list[float | None]:
    predictions: list[list[np.ndarray]] = [[] for _ in family]
    for fold in folds:
        classifier = Classifier(settings, seed, family[0])
        known = classifier.estimator.get_params()
        if "max_iter" in known:
            classifier.estimator.set_params(max_iter=settings.search.max_iterations)
        if "n_estimators" in family[0] and "warm_start" in known:
            classifier.estimator.set_params(warm_start=True)
        size: Any = "unfitted"
        for member, of_member in zip(family, predictions, strict=True):
            if member.get("n_estimators") != size:
                size = member.get("n_estimators")
                classifier.estimator.set_params(**member)
                if not classifier.fit(fold.features, fold.labels).converged:
                    return [None] * len(family)
            of_member.append(classifier.predict(fold.held_features))
    return [balanced_accuracy(folds, of_member) for of_member in predictions]
