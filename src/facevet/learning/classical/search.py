"""The search for a classifier's parameters: random draws, then a grid round the best."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from facevet.core.errors import TrainingError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.learning.classical.classifiers import CLASSIFIERS
from facevet.learning.classical.classifying import Classifier
from facevet.learning.classical.folds import Fold, balanced_accuracy
from facevet.learning.classical.settings import ClassicalSettings

GRID_FACTORS = (0.25, 0.5, 1, 2, 4)

Parameters = dict[str, Any]


class Trial(NamedTuple):
    phase: int
    parameters: Parameters
    balanced_accuracy: float | None
    """None if a fit stopped at the iteration cap. Such a trial is never chosen."""


def search_space(settings: ClassicalSettings) -> Parameters:
    """What there is to draw: nothing that the recipe has set itself."""
    fixed = settings.parameters.get(settings.classifier, {})
    space = CLASSIFIERS[settings.classifier].search_space if settings.search.draws else {}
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
    refined = [name for name in CLASSIFIERS[settings.classifier].refined if name in space]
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
