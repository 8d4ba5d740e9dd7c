"""Local binary patterns (Ojala et al. 2002): prints and screens have another fine texture."""

import numpy as np

from facevet.features.colour import to_grey
from facevet.features.lbp import SCALES, lbp_codes
from facevet.learning.classical.learner import ClassicalLearner
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.contract import Examples, Method
from facevet.learning.figures import CLASS_COLOURS, CLASS_NAMES, figure, gallery


class LbpLearner(ClassicalLearner):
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


METHOD = Method(ClassicalSettings, LbpLearner)
