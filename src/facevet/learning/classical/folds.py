"""Cross-validation in which every step is fitted inside each fold, and only once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.classifying import Classifier
from facevet.learning.classical.labelled import Labelled
from facevet.learning.classical.resampling import resample
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.classical.transform import Transform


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
