"""The learner that every classical method shares."""

import logging
import math
from functools import cached_property

import numpy as np
import onnx

from facevet.core.errors import DataError, RecipeError, TrainingError
from facevet.features.registry import feature_names
from facevet.learning.classical import pictures, tables
from facevet.learning.classical.blocks import Floats, Labelled, Table
from facevet.learning.classical.classifier import Classifier, own_convergence_reports
from facevet.learning.classical.fitting import Fitted, compare, fit_all
from facevet.learning.classical.search import Ablation, Trial, ablate
from facevet.learning.classical.selection import MAX_FEATURES
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.classical.transform import Transform, extremes
from facevet.learning.contract import Examples, Inputs, Run
from facevet.learning.figures import CLASS_NAMES, gallery
from facevet.learning.graph import Graph
from facevet.pipeline.card import AttentionLayout
from facevet.pipeline.crops import featurise
from facevet.tables import write_rows

log = logging.getLogger(__name__)


class ClassicalLearner:
    """Scales, selects, reduces, resamples and classifies. A method adds its own `draw`."""

    attention: AttentionLayout | None = None
    fitted: Fitted

    def __init__(self, settings: ClassicalSettings, run: Run) -> None:
        if len(run.inputs) != 1:
            raise RecipeError(f"inputs: this method takes one, and got {', '.join(run.inputs)}.")
        self.settings = settings
        self.run = run
        ((self.input_name, self.spec),) = run.inputs.items()

    @property
    def transform(self) -> Transform:
        return self.fitted.transform

    @property
    def classifier(self) -> Classifier:
        return self.fitted.classifier

    @property
    def trials(self) -> list[Trial]:
        return self.fitted.trials

    @property
    def feature_names(self) -> list[str]:
        """One for each value of the input, before any selection."""
        feature, width = self.spec.feature, math.prod(self._example.shape)
        names = (
            feature_names(feature.name, self.spec.crop_shape, feature.parameters) if feature else []
        )
        return names if len(names) == width else [f"value_{index}" for index in range(width)]

    def labelled(self, examples: Examples) -> Labelled:
        return Labelled(
            Table.of(examples.inputs[self.input_name]), examples.labels, examples.groups
        )

    def fit(self, train: Examples, validation: Examples | None) -> None:
        if len(np.unique(train.labels)) < 2:
            raise DataError("Training needs both bona fide faces and attacks. Add the other class.")
        self._example = np.array(train.inputs[self.input_name][0])
        rows, held = self.labelled(train), self.labelled(validation) if validation else None
        if np.array_equal(*self._finite_extremes(rows)):
            raise DataError(
                "Every training face has the same features, as flat or identical pictures do. "
                "Check that the files show different faces."
            )
        if held:
            self._finite_extremes(held)
        with own_convergence_reports():
            self.fitted = fit_all(rows, held, self.settings, self.run.seed)

    def decision_function(self, inputs: Inputs) -> Floats:
        values = inputs[self.input_name]
        return self.fitted.scores(Table.of(values)) if len(values) else np.empty(0)

    def to_onnx(self) -> onnx.ModelProto:
        """Sums run in float64, as they do here. In float32 a scaled feature lands on the other
        side of a tree's split now and then, and a kernel's large terms no longer cancel."""
        graph = Graph()
        given = graph.input(self.input_name, self._example.dtype, self._example.shape)
        features = self.transform.apply(given.apply("Flatten").astype(np.float64))
        return graph.finish(self.classifier.export(features).astype(np.float32), {})

    def write_outputs(self, train: Examples, validation: Examples | None) -> None:
        folder, fitted, settings = self.run.folder, self.fitted, self.fitted.settings
        parts = {"train": train} | ({"validation": validation} if validation else {})
        rows = {part: self.labelled(examples) for part, examples in parts.items()}
        with own_convergence_reports():
            contenders = compare(fitted, rows, self.run.seed)
            ablation = self._ablation(rows["train"]) if settings.outputs.ablation else []
        names = self.feature_names
        tables.write_fit(folder, fitted, parts, names)
        tables.write_contenders(folder, contenders)
        write_rows(folder / "ablation.csv", [result._asdict() for result in ablation])
        if settings.outputs.features and len(names) <= MAX_FEATURES:
            tables.write_features(folder, parts, self.input_name, names)
        if settings.outputs.pictures:
            pictures.draw_data(folder, parts)
            pictures.draw_results(folder, contenders)
            pictures.draw_reduction(folder, fitted, rows["train"])
            pictures.draw_ablation(folder, ablation, settings.classifier)
            self._draw_faces()
            self.draw(train)

    def draw(self, train: Examples) -> None:
        """Write the pictures that only this method has."""

    @cached_property
    def sample_faces(self) -> list[tuple[np.ndarray, int]]:
        """A few training crops with their labels."""
        faces = self.run.crops(12)
        return list(zip(faces.inputs.get(self.input_name, ()), faces.labels, strict=True))

    def pair_of_crops(self) -> list[tuple[np.ndarray, str]]:
        """A random training crop of each class, with the class's name."""
        order = np.random.default_rng(self.run.seed).permutation(len(self.sample_faces))
        chosen = {label: crop for crop, label in (self.sample_faces[row] for row in order)}
        return [(chosen[label], CLASS_NAMES[label]) for label in sorted(chosen)]

    def _draw_faces(self) -> None:
        faces = []
        for crop, label in self.sample_faces:
            (score,) = self.decision_function({self.input_name: featurise(crop, self.spec)[None]})
            called = CLASS_NAMES[int(score >= 0.5)]
            faces.append((crop, f"{CLASS_NAMES[label]}\ncalled {called} ({score:.2f})"))
        gallery(self.run.folder / "faces.png", "Training faces: truth and prediction", faces, 6)

    def _ablation(self, train: Labelled) -> list[Ablation]:
        """Its folds are smaller than the data, so it can fail where the model's own fit did not."""
        settings = self.fitted.settings
        lda = "components" if settings.lda == "none" else settings.lda
        try:
            return ablate(train, settings, ["none", lda], self.run.seed)
        except TrainingError as error:
            log.warning("The ablation is left out. %s", error)
            return []

    def _finite_extremes(self, rows: Labelled) -> tuple[Floats, Floats]:
        lowest, highest = extremes(rows.table)
        faulty = np.flatnonzero(~(np.isfinite(lowest) & np.isfinite(highest)))
        if len(faulty):
            values = rows.table.then(lambda block: block[:, faulty[0]]).read()
            raise DataError(
                f"The feature {self.feature_names[faulty[0]]} is not a finite number for face "
                f"{np.argmin(np.isfinite(values)) + 1} of {len(rows)}. Leave that face out, or "
                f"check inputs.{self.input_name}.feature.parameters."
            )
        return lowest, highest
