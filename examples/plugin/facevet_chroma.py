"""A feature and a method for facevet. The entry points in pyproject.toml make them known."""

from typing import Any

import cv2
import numpy as np
import onnx
from pydantic import Field

from facevet.core.schema import Strict
from facevet.features.registry import Feature
from facevet.learning.contract import Examples, Inputs, Method, Run
from facevet.learning.graph import Graph
from facevet.tables import write_rows


class Chroma(Feature):
    """Histograms of Cr and Cb. Printers and screens shift a face's colours."""

    colour = "rgb"
    bins: int = Field(default=32, ge=2, le=256)

    def compute(self, crop: np.ndarray) -> np.ndarray:
        planes = cv2.split(cv2.cvtColor(crop, cv2.COLOR_RGB2YCrCb))[1:]
        shares = [np.histogram(plane, self.bins, (0, 256))[0] / plane.size for plane in planes]
        return np.concatenate(shares).astype(np.float32)

    def names(self, shape: tuple[int, ...]) -> list[str]:
        return [f"{plane}_{number}" for plane in ("cr", "cb") for number in range(self.bins)]


class Settings(Strict):
    """The recipe's `learner` section."""

    least_deviation: float = Field(default=0.02, gt=0)


class OneClass:
    """Scores a face by its distance from the bona fide training faces."""

    attention = None

    def __init__(self, settings: Settings, run: Run) -> None:
        self.settings, self.run = settings, run
        (self.name,) = run.inputs

    def fit(self, train: Examples, validation: Examples | None) -> None:
        rows = train.inputs[self.name][train.labels == 0].astype(np.float64)
        self.mean = rows.mean(axis=0)
        self.deviation = np.maximum(rows.std(axis=0), self.settings.least_deviation)

    def _score(self, rows: Any) -> Any:
        """A graph's values have NumPy's arithmetic, so one formula both scores and exports."""
        standard = (rows.astype(np.float64) - self.mean) / self.deviation
        distance = (standard * standard) @ np.full(len(self.mean), 1 / len(self.mean))
        return distance / (distance + 1.0)

    def decision_function(self, inputs: Inputs) -> np.ndarray:
        return self._score(inputs[self.name])

    def to_onnx(self) -> onnx.ModelProto:
        graph = Graph()
        rows = graph.input(self.name, np.float32, self.mean.shape)
        return graph.finish(self._score(rows).astype(np.float32), {})

    def write_outputs(self, train: Examples, validation: Examples | None) -> None:
        rows = [{"mean": m, "deviation": d} for m, d in zip(self.mean, self.deviation, strict=True)]
        write_rows(self.run.folder / "bona_fide.csv", rows)


ONE_CLASS = Method(Settings, OneClass)
