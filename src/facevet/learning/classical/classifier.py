"""Fitting one classifier as a recipe sets it up."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.by_name import kind_of
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.graph import Value


class Classifier:
    """`estimator` is scikit-learn's or XGBoost's own object."""

    def __init__(
        self, settings: ClassicalSettings, seed: int, found: Mapping[str, Any] | None = None
    ) -> None:
        """The recipe's own parameters win over those that a search `found`."""
        self.name = settings.classifier
        self._kind = kind_of(self.name)
        self.estimator = self._kind.estimator()
        known = self.estimator.get_params()
        implied: dict[str, Any] = {"random_state": seed}
        if settings.balanced:
            implied |= {"priors": [0.5, 0.5], "class_weight": "balanced"}
        implied = {key: value for key, value in implied.items() if key in known}
        self.parameters = {**(found or {}), **settings.parameters.get(self.name, {})}
        self.estimator.set_params(**implied | self.parameters)
        self._weighs_rows = (
            settings.balanced
            and not implied.keys() & {"priors", "class_weight"}
            and has_fit_parameter(self.estimator, "sample_weight")
        )

    def fit(self, features: Floats, labels: Indices) -> Self:
        weights = {}
        if self._weighs_rows:
            weights["sample_weight"] = compute_sample_weight("balanced", labels)
        try:
            with np.errstate(invalid="ignore"):  # LDA divides 0 by 0 where the class means meet.
                self.estimator.fit(features, labels, **weights)
        except (ValueError, TypeError, IndexError, NotImplementedError) as error:
            raise TrainingError(
                f"{self.name} can't be fitted: {str(error).splitlines()[0].rstrip('.')}. Check "
                f"learner.parameters.{self.name}, add data, or choose another learner.classifier."
            ) from error
        return self

    @property
    def converged(self) -> bool:
        if isinstance(self.estimator, HistGradientBoostingClassifier):
            return True  # Its `max_iter` is the number of trees.
        cap = getattr(self.estimator, "max_iter", None) or -1
        return cap < 0 or bool(np.max(self._iterations) < cap)

    @property
    def _iterations(self) -> Any:
        """A solver that does not iterate leaves None."""
        counted = getattr(self.estimator, "n_iter_", None)
        return 0 if counted is None else counted

    def scores(self, features: Floats) -> Floats:
        return self._kind.score(np.asarray(self._kind.output(self.estimator, features), np.float64))

    def predict(self, features: Floats) -> np.ndarray:
        return self.scores(features) >= 0.5

    def export(self, features: Value) -> Value:
        return self._kind.score(self._kind.nodes(self.estimator, features))


@contextmanager
def own_convergence_reports() -> Iterator[None]:
    """Silence scikit-learn's: `Classifier.converged` is reported in the recipe's terms."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "class_weight presets", UserWarning)
        yield


def resample(features: Floats, labels: Indices, how: str, seed: int) -> tuple[Floats, Indices]:
    if how == "none":
        return features, labels
    from imblearn.over_sampling import SMOTE
    from imblearn.under_sampling import RandomUnderSampler

    if how == "undersample":
        return RandomUnderSampler(random_state=seed).fit_resample(features, labels)
    neighbours = min(5, int(np.bincount(labels).min()) - 1)
    if not neighbours:
        raise TrainingError(
            "SMOTE needs two faces of each class. Add data, or set learner.resampling=none."
        )
    features, labels = SMOTE(k_neighbors=neighbours, random_state=seed).fit_resample(
        features, labels
    )
    # Graphs store training rows in float32.
    return features.astype(np.float32).astype(np.float64), labels
