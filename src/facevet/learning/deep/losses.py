"""The losses that a recipe can name, and what they are told about each row."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facevet.core.errors import DataError, RecipeError
from facevet.core.plugins import Plugins
from facevet.learning.contract import Examples
from facevet.learning.deep.classifier import Outputs
from facevet.learning.deep.settings import LoopSettings

UNKNOWN_TYPE = -1


class Targets(NamedTuple):
    labels: Tensor
    """1 for an attack and 0 for bona fide, as floats."""
    smoothed: Tensor
    """The labels after `label_smoothing`."""
    weights: Tensor
    """All 1, unless `balance_classes` is set."""
    types: Tensor
    """0 for bona fide, from 1 for the attack types in alphabetical order, else `UNKNOWN_TYPE`."""
    taught: Tensor
    """For a student, what its teacher made of the row. Else it has no columns."""


Loss = Callable[[Outputs, Targets], Tensor]
Teaching = Callable[[Mapping[str, Tensor]], tuple[Mapping[str, Tensor], Tensor]]
"""From a batch to the inputs that a student is shown, and their `Targets.taught`."""


def binary_cross_entropy(outputs: Outputs, targets: Targets) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        outputs.logits, targets.smoothed, targets.weights
    )


def attack_type_cross_entropy(outputs: Outputs, targets: Targets) -> Tensor:
    total = functional.cross_entropy(
        outputs.type_logits, targets.types, ignore_index=UNKNOWN_TYPE, reduction="sum"
    )
    return total / (targets.types != UNKNOWN_TYPE).sum().clamp(min=1)


_OFFERED: Plugins[Loss] = Plugins("facevet.losses", "loss", error=RecipeError)
_REGISTERED: dict[str, Loss] = {}


def register_loss(name: str, loss: Loss) -> None:
    """Let recipes in this process name `loss`. For the command line, a package offers it as an
    entry point of the group `facevet.losses`."""
    _REGISTERED[name] = loss


def combined_loss(settings: LoopSettings) -> Loss:
    terms = [
        (term.weight, _REGISTERED.get(term.name) or _OFFERED.load(term.name))
        for term in settings.losses
    ]
    return lambda outputs, targets: sum(weight * loss(outputs, targets) for weight, loss in terms)


def targets_of(examples: Examples, settings: LoopSettings) -> Targets:
    labels = torch.tensor(examples.labels, dtype=torch.float32)
    smoothed = labels + settings.label_smoothing * (0.5 - labels)
    shares = torch.where(labels == 1, labels.mean(), 1 - labels.mean())
    weights = 0.5 / shares if settings.balance_classes else torch.ones_like(labels)
    named = examples.attack_types != ""
    types = np.where(examples.labels == 1, UNKNOWN_TYPE, 0)
    types[named] = 1 + np.unique(examples.attack_types[named], return_inverse=True)[1]
    return Targets(labels, smoothed, weights, torch.from_numpy(types), torch.empty(len(labels), 0))


def type_classes(targets: Targets, settings: LoopSettings) -> int:
    """How many classes the second head has: none, unless a loss needs it."""
    if all(term.name != "attack_type" for term in settings.losses):
        return 0
    if targets.types.max() < 1:
        raise DataError(
            "The loss `attack_type` needs attack types, and the training data name none. "
            "Use a manifest with an attack_type column, or drop that loss."
        )
    return int(targets.types.max()) + 1
