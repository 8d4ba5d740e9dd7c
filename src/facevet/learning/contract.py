"""What a method must offer, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import onnx
from numpy.typing import NDArray

from facevet.core.schema import Strict
from facevet.pipeline.card import AttentionLayout, InputSpec

Inputs = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Examples:
    """One row for each face in each sampled frame. The inputs may be memory maps."""

    inputs: Inputs
    labels: NDArray[np.int64]
    """1 is an attack."""
    groups: NDArray[np.int64]
    """Rows that share a person or a recording share a group, which no inner fold may split."""
    attack_types: NDArray[np.str_]
    """Empty for bona fide rows, and where unknown."""
    face_sizes: NDArray[np.int64]
    """Width and height of each face box in its frame."""
    names: NDArray[np.str_] | None = None
    """Each row's sample. Synthetic rows have none."""
    times: NDArray[np.float64] | None = None
    """Each row's frame, in seconds."""
    paired: bool = False
    """Whether rows 2n and 2n + 1 differ in little but their class. `take` does not keep that."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        inputs = {name: values[rows] for name, values in self.inputs.items()}
        others = {
            name: values[rows]
            for name, values in vars(self).items()
            if isinstance(values, np.ndarray)
        }
        return type(self)(inputs, **others)


@dataclass(frozen=True)
class Run:
    """The circumstances of one fit."""

    inputs: Mapping[str, InputSpec]
    seed: int
    device: str
    folder: Path
    """For checkpoints, logs, pictures and tables. It lies beside the model."""
    fingerprint: str
    """Equal for equal recipes and data. Only a checkpoint that carries it may be resumed."""
    recipe: Mapping[str, Any]
    """The whole recipe as JSON values, for checkpoints to carry."""
    crops: Callable[[int], Examples]
    """Up to that many training rows of both classes with their crops as inputs, for pictures."""


class Learner(Protocol):
    attention: AttentionLayout | None
    """Set once fitted, if the export has an `attention` output."""

    def fit(self, train: Examples, validation: Examples | None) -> None:
        """Learn from `train`. Validation rows, if there are any, may choose but never teach."""

    def decision_function(self, inputs: Inputs) -> NDArray[np.float64]:
        """Scores from 0 to 1, higher meaning attack, 0.5 being the method's own boundary."""

    def to_onnx(self) -> onnx.ModelProto:
        """A float32 graph as `facevet.pipeline.model` describes, giving the same scores."""

    def write_outputs(self, train: Examples, validation: Examples | None) -> None:
        """Write the method's own pictures (PNG) and tables (CSV) into the run's folder."""


@dataclass(frozen=True)
class Method:
    """What an entry point of the group `facevet.methods` names."""

    settings: type[Strict]
    """Checks the recipe's `learner` section."""
    learner: Callable[[Any, Run], Learner]
    """Called with those settings."""
