"""A learner's graph, proven to give the learner's scores."""

from collections.abc import Iterator

import numpy as np
import onnx

from facevet.core.errors import TrainingError
from facevet.learning.contract import Examples, Inputs
from facevet.learning.model_file import serialise
from facevet.learning.quantising import quantise
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model
from facevet.recipes.schema import Recipe
from facevet.training.fitting import Fitted

TOLERANCE = 1e-3
"""Room for float32 rounding, and for the shorter products that GPUs use in convolutions."""

_MOST_ROWS, _FEWEST_ROWS, _BYTES = 256, 8, 2_000_000


def checked_graph(fitted: Fitted, card: ModelCard) -> onnx.ModelProto:
    graph = fitted.learner.to_onnx()
    model = Model(serialise(graph, card), "The export")
    for inputs in _probes(fitted):
        expected, exported = fitted.learner.decision_function(inputs), model.scores(inputs)
        if not np.all((expected >= 0) & (expected <= 1)):
            raise TrainingError(
                "Training gave scores that are not numbers from 0 to 1, so no model was written. "
                "Lower the learning rate, or scale the features."
            )
        gap = np.abs(expected - exported).max()
        if not gap <= TOLERANCE:
            raise TrainingError(
                f"The export's scores differ from the learner's by {gap:.2g}, where {TOLERANCE} "
                "is allowed, so no model was written. Scale or reduce the features, or choose "
                "another classifier."
            )
    return graph


def as_stored(graph: onnx.ModelProto, recipe: Recipe) -> onnx.ModelProto:
    return quantise(graph, recipe.weight_levels) if recipe.quantise else graph


def _probes(fitted: Fitted) -> Iterator[Inputs]:
    yield _spread(fitted.train)
    if fitted.validation is not None:
        yield _spread(fitted.validation)


def _spread(examples: Examples) -> Inputs:
    """Rows from all over the examples: fewer where they are large, as those are slow to score."""
    row_bytes = sum(values[0].nbytes for values in examples.inputs.values())
    count = min(max(_BYTES // row_bytes, _FEWEST_ROWS), _MOST_ROWS, len(examples))
    return examples.take(np.linspace(0, len(examples) - 1, count).round().astype(int)).inputs
