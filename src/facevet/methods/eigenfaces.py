"""Eigenfaces (Turk and Pentland 1991): does a linear subspace tell real faces from swaps?"""

import logging
from typing import get_args

import numpy as np

from facevet.core.errors import TrainingError
from facevet.features.representations import inverse_dct
from facevet.learning.classical.blocks import Floats
from facevet.learning.classical.learner import ClassicalLearner
from facevet.learning.classical.pca import Pca
from facevet.learning.classical.settings import ClassicalSettings, Subset
from facevet.learning.classical.transform import subset_of
from facevet.learning.contract import Examples, Method
from facevet.learning.figures import gallery
from facevet.pipeline.card import FeatureSpec
from facevet.pipeline.crops import featurise

log = logging.getLogger(__name__)

PANEL_FACES = 500
"""A subset that the model doesn't use is drawn from no more faces than this."""


class EigenfacesLearner(ClassicalLearner):
    def draw(self, train: Examples) -> None:
        pca, feature = self.transform.pca, self.spec.feature
        is_picture = feature is None or feature.name in ("pixels", "dct")
        if pca and is_picture and not self.transform.selection:
            self._draw_subspaces(pca, train)
            self._draw_reconstructions(pca)

    def _draw_subspaces(self, own: Pca, train: Examples) -> None:
        rows, pictures = self.transform.before_pca(self.labelled(train)), []
        for subset in get_args(Subset):
            pca, table = own, subset_of(rows, subset)
            if subset != self.settings.pca.fit_on:
                spaced = np.arange(0, len(table), -(-len(table) // PANEL_FACES))
                try:
                    pca = Pca.fit(table.take(spaced), len(own.axes), self.run.seed)
                except TrainingError:
                    log.info("The %s faces are all alike, so they have no eigenfaces.", subset)
                    continue
            panels = {
                "first eigenface": pca.axes[0],
                "mean of eigenfaces": pca.axes.mean(axis=0),
                "sum of eigenfaces": pca.axes.sum(axis=0),
                "mean face": self._unscaled(pca.mean),
            }
            faces = f"{subset.replace('_', ' ')} faces"
            pictures += [(self._picture(v), f"{faces}\n{name}") for name, v in panels.items()]
        gallery(self.run.folder / "eigenfaces.png", "Eigenfaces of each subset", pictures, 4)

    def _draw_reconstructions(self, pca: Pca) -> None:
        pictures = []
        for crop, label in self.pair_of_crops():
            face = featurise(crop, self.spec).astype(np.float64).ravel()
            rebuilt = pca.reconstruct(self.transform.scale_and_select(face))
            panels = {
                "input": face,
                "less the mean face": face - self._unscaled(pca.mean),
                f"from {len(pca.axes)} components": self._unscaled(rebuilt),
            }
            pictures += [(self._picture(v), f"{label}\n{name}") for name, v in panels.items()]
        gallery(self.run.folder / "reconstructions.png", "Two training faces", pictures, 3)

    def _unscaled(self, values: Floats) -> Floats:
        return self.transform.scaler.undo(values) if self.transform.scaler else values

    def _picture(self, values: np.ndarray) -> Floats:
        """Stretched to 0..1. A plain DCT is turned back into pixels; its logarithm can't be."""
        picture = values.reshape(self.spec.crop_shape).astype(np.float64)
        feature = self.spec.feature or FeatureSpec(name="pixels")
        if feature.name == "dct" and not feature.parameters.get("log"):
            picture = inverse_dct(picture)
        return (picture - picture.min()) / (np.ptp(picture) or 1)


METHOD = Method(ClassicalSettings, EigenfacesLearner)
