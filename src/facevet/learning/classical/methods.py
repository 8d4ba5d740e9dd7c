"""The classical methods. They differ in their recipes, and in the pictures that they draw."""

import logging
from typing import get_args

import numpy as np

from facevet.core.errors import TrainingError
from facevet.features.lbp import SCALES, lbp_codes
from facevet.features.pictures import to_grey
from facevet.features.representations import inverse_dct
from facevet.learning.classical.blocks import Floats
from facevet.learning.classical.learner import ClassicalLearner
from facevet.learning.classical.pca import Pca
from facevet.learning.classical.settings import ClassicalSettings, Subset
from facevet.learning.classical.transform import subset_of
from facevet.learning.contract import Examples, Method
from facevet.learning.figures import CLASS_COLOURS, CLASS_NAMES, figure, gallery
from facevet.pipeline.card import FeatureSpec
from facevet.pipeline.crops import featurise

log = logging.getLogger(__name__)

PANEL_FACES = 500
"""A subset that the model doesn't use is drawn from no more faces than this."""


class LbpLearner(ClassicalLearner):
    """Local binary patterns (Ojala et al. 2002): prints and screens have another fine texture."""

    def draw(self, train: Examples) -> None:
        pictures: list[tuple[np.ndarray, str]] = []
        for crop, name in self.pair_of_crops():
            grey = np.rint(to_grey(crop)).astype(np.uint8)
            pictures.append((grey, name))
            for points, radius in SCALES:
                codes = lbp_codes(grey, points, radius) / (points + 1)
                pictures.append((codes, f"P = {points}, R = {radius}"))
        gallery(self.run.folder / "lbp_codes.png", "LBP codes", pictures, 1 + len(SCALES))
        if self.spec.feature and self.spec.feature.name == "lbp":
            self._draw_histograms(train)

    def _draw_histograms(self, train: Examples) -> None:
        path, ends = self.run.folder / "histograms.png", np.cumsum([p + 2 for p, _ in SCALES])
        with figure(path, "Mean LBP histograms", 1, len(SCALES), (4, 3.2)) as axes:
            for label, (name, colour) in enumerate(zip(CLASS_NAMES, CLASS_COLOURS, strict=True)):
                mean = train.inputs[self.input_name][train.labels == label].mean(axis=0)
                for panel, shares in zip(axes, np.split(mean, ends[:-1]), strict=True):
                    panel.plot(shares, ("o-", "x--")[label], color=colour, label=name)
            for panel, (points, radius) in zip(axes, SCALES, strict=True):
                panel.set(title=f"P = {points}, R = {radius}", xlabel="code")
                panel.locator_params("x", integer=True)
            axes[0].set_ylabel("share of pixels")
            axes[0].legend()


class EigenfacesLearner(ClassicalLearner):
    """Turk and Pentland 1991: does a linear subspace tell real faces from swaps?"""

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


PLAIN = Method(ClassicalSettings, ClassicalLearner)
LBP = Method(ClassicalSettings, LbpLearner)
EIGENFACES = Method(ClassicalSettings, EigenfacesLearner)
