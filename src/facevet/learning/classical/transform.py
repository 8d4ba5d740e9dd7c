"""Everything between the features and the classifier: scaling, selection, PCA and the LDA value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import Floats, Indices, Labelled, Numbers, Table
from facevet.learning.classical.pca import Pca
from facevet.learning.classical.selection import Selection, select
from facevet.learning.classical.settings import ClassicalSettings, PcaSettings, Subset
from facevet.learning.graph import Value


@dataclass(frozen=True)
class Scaler:
    """A feature that was constant in training has the factor 0, so it stays 0 on any data."""

    offset: Floats
    factor: Floats

    @classmethod
    def standard(cls, table: Table) -> Self:
        mean = table.mean()
        return cls._of(mean, np.sqrt(table.then(lambda block: np.square(block - mean)).mean()))

    @classmethod
    def min_max(cls, table: Table) -> Self:
        lowest, highest = extremes(table)
        return cls._of(lowest, highest - lowest)

    @classmethod
    def _of(cls, offset: Floats, spread: Floats) -> Self:
        varies = spread > np.finfo(np.float32).eps * np.abs(offset)
        return cls(offset, np.divide(1, spread, out=np.zeros_like(spread), where=varies))

    def apply(self, features: Numbers) -> Numbers:
        return (features - self.offset) * self.factor

    def undo(self, scaled: Floats) -> Floats:
        return scaled / np.where(self.factor, self.factor, np.inf) + self.offset


def extremes(table: Table) -> tuple[Floats, Floats]:
    """Each feature's lowest and highest value: NaN, if any value is."""
    lowest, highest = np.full(table.width, np.inf), np.full(table.width, -np.inf)
    for block in table.blocks():
        lowest = np.minimum(lowest, block.min(axis=0))
        highest = np.maximum(highest, block.max(axis=0))
    return lowest, highest


@dataclass(frozen=True)
class LdaValue:
    """Fisher's projection, rising towards attacks, with unit variance within each class."""

    centre: Floats
    direction: Floats
    """A single column."""
    of_components: bool

    @classmethod
    def fit(cls, features: Floats, labels: Indices, of_components: bool) -> Self:
        classes = [features[labels == label] for label in (0, 1)]
        direction = np.zeros((features.shape[1], 1))
        if any(np.ptp(rows, axis=0).any() for rows in classes):
            with np.errstate(invalid="ignore"):
                scalings = LinearDiscriminantAnalysis().fit(features, labels).scalings_
            direction = scalings[:, :1] if scalings.size else direction
        if (classes[1].mean(axis=0) - classes[0].mean(axis=0)) @ direction < 0:
            direction = -direction
        return cls(features.mean(axis=0), direction, of_components)


@dataclass(frozen=True)
class Transform:
    """The fitted steps. One that the recipe leaves out is None."""

    scaler: Scaler | None = None
    selection: Selection | None = None
    pca: Pca | None = None
    lda: LdaValue | None = None

    @classmethod
    def fit(
        cls, train: Labelled, validation: Labelled | None, settings: ClassicalSettings, seed: int
    ) -> Self:
        """Only selection looks at the validation rows."""
        fitted = cls(fit_scaler(train.table, settings))
        if settings.selection.strategy != "none":
            scaled = fitted.before_pca(validation) if validation else None
            selection = select(fitted.before_pca(train), scaled, settings, seed)
            fitted = replace(fitted, selection=selection)
        return fitted.with_reduction(train, settings, seed)

    def with_reduction(self, train: Labelled, settings: ClassicalSettings, seed: int) -> Self:
        wanted = settings.pca.components != "none"
        pca = _fit_pca(self.before_pca(train), settings.pca, seed) if wanted else None
        return replace(self, pca=pca).with_lda(train, settings.lda)

    def with_lda(self, train: Labelled, source: str) -> Self:
        if source == "none":
            return replace(self, lda=None)
        table, of_components = self.before_pca(train).table, source == "components"
        if of_components and self.pca:
            table = table.then(self.pca.apply)
        return replace(self, lda=LdaValue.fit(table.read(), train.labels, of_components))

    def before_pca(self, rows: Labelled) -> Labelled:
        return rows.with_table(rows.table.then(self.scale_and_select))

    def scale_and_select(self, features: Numbers) -> Numbers:
        scaled = self.scaler.apply(features) if self.scaler else features
        return self.selection.apply(scaled) if self.selection else scaled

    def apply(self, features: Numbers) -> Numbers:
        """The classifier's input. Rounding it to float32 makes the graph's the very same."""
        features = self.scale_and_select(features)
        reduced = self.pca.apply(features) if self.pca else features
        if self.lda:
            source = reduced if self.lda.of_components else features
            value = (source - self.lda.centre) @ self.lda.direction
            if isinstance(reduced, Value):
                reduced = reduced.apply("Concat", value, axis=1)
            else:
                reduced = np.hstack([reduced, value])
        return reduced.astype(np.float32).astype(np.float64)

    def read(self, table: Table) -> Floats:
        return table.then(self.apply).read()


def subset_of(rows: Labelled, subset: Subset) -> Table:
    return rows.table if subset == "all" else rows.table.take(rows.labels == (subset == "attack"))


def fit_scaler(table: Table, settings: ClassicalSettings) -> Scaler | None:
    if settings.chosen_scaling == "none":
        return None
    return Scaler.min_max(table) if settings.scaling == "min-max" else Scaler.standard(table)


def _fit_pca(train: Labelled, settings: PcaSettings, seed: int) -> Pca:
    table = subset_of(train, settings.fit_on)
    if isinstance(settings.components, int):
        return Pca.fit(table, settings.components or None, seed)
    pca = Pca.fit(table, None, seed)
    if settings.components == "variance":
        return pca.keeping(pca.count_reaching(settings.variance))
    if not pca.kaiser_count:
        raise TrainingError("No eigenvalue is above 1. Set learner.pca.components to a count.")
    return pca.keeping(pca.kaiser_count)
