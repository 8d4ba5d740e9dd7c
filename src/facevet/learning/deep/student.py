"""Distilling: a small ViT learns to give a larger model's logit and embedding.

The embedding holds much besides the answer. Learning all of it keeps the student from latching on
to the look of the training attacks.
"""

import hashlib
import io
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from sklearn.linear_model import Ridge
from torch import Tensor, nn

from facevet.core.errors import DataError, RecipeError
from facevet.core.files import write_atomically
from facevet.core.types import Pixels
from facevet.learning.contract import Examples, Run
from facevet.learning.deep.batches import apply_to_all, number_type
from facevet.learning.deep.classifier import Classifier, Outputs
from facevet.learning.deep.learner import DeepLearner
from facevet.learning.deep.losses import Targets
from facevet.learning.deep.settings import StudentSettings
from facevet.learning.deep.vit import Vit
from facevet.learning.deep.vit_graph import vit_graph
from facevet.learning.deep.vit_learner import attention_layout, load_vit
from facevet.learning.memory import embed_rows
from facevet.pipeline.model import Model

_ROWS_A_REGRESSION, _PENALTY = 4000, 0.3
_LEAST_DEVIATION = 1e-6


class Student(Classifier):
    """Its `embeddings` are its guess at the teacher's, standardised."""

    def __init__(self, vit: Vit, taught_width: int) -> None:
        super().__init__(vit, nn.Linear(vit.width, 1))
        self.projection = nn.Linear(vit.width, taught_width)
        self.mean, self.deviation = (
            nn.Buffer(torch.zeros(vit.width)),
            nn.Buffer(torch.ones(vit.width)),
        )
        # Each row is a weight and then a bias. No checkpoint holds them: they come after the last.
        self.probes = nn.Buffer(torch.zeros(0, vit.width + 1), persistent=False)

    def forward(self, inputs: Mapping[str, Tensor] | Tensor) -> Outputs:
        own = self.standardised(inputs)
        with torch.autocast(own.device.type, enabled=False):
            probed = own @ self.probes[:, :-1].T + self.probes[:, -1]
            logits = torch.cat([self.head(own), probed.clamp(max=0)], 1)
            return Outputs(logits.amax(1), self.projection(own), None)

    def standardised(self, inputs: Mapping[str, Tensor] | Tensor) -> Tensor:
        return (self.body(inputs).float() - self.mean) / self.deviation

    @torch.no_grad()
    def start_from(self, own: Tensor, taught: Tensor) -> None:
        """The best linear fit, so that early errors don't tear at the pretrained weights."""
        mean, deviation = own.mean(0), own.std(0).clamp(min=_LEAST_DEVIATION)
        self.mean.copy_(mean)
        self.deviation.copy_(deviation)
        fit = _regression((own - mean) / deviation, taught)
        for layer, part in (self.head, fit[:1]), (self.projection, fit[1:]):
            layer.weight.copy_(part[:, :-1])
            layer.bias.copy_(part[:, -1])

    def add_probe(self, standardised: Tensor, labels: Tensor, spread: float) -> None:
        """Its logits on these rows get the deviation `spread`."""
        probe = _regression(standardised, 2 * labels[:, None] - 1)
        probe *= spread / (standardised @ probe[0, :-1]).std().clamp(min=_LEAST_DEVIATION)
        self.probes = torch.cat([self.probes, probe.to(self.probes)])

    @torch.no_grad()
    def plain_head(self) -> nn.Linear:
        """The head and the probes, with the standardising folded in."""
        head = nn.Linear(len(self.mean), 1 + len(self.probes))
        head.weight.copy_(torch.cat([self.head.weight, self.probes[:, :-1]]) / self.deviation)
        head.bias.copy_(torch.cat([self.head.bias, self.probes[:, -1]]) - head.weight @ self.mean)
        return head


def _regression(rows: Tensor, targets: Tensor) -> Tensor:
    """For each column of `targets`, a ridge regression's weights and then its bias."""
    fit = Ridge(_PENALTY * len(rows)).fit(rows.numpy(), targets.numpy())
    return torch.tensor(np.column_stack([np.atleast_2d(fit.coef_), fit.intercept_]))


class StudentLearner(DeepLearner):
    settings: StudentSettings

    def __init__(self, settings: StudentSettings, run: Run) -> None:
        self._teacher = Model.load(settings.teacher, threads=1)
        constants = onnx.load_model_from_string(self._teacher.content).graph.initializer
        head = {one.name: numpy_helper.to_array(one) for one in constants if "head." in one.name}
        if self._teacher.card.inputs != run.inputs or "head.weight" not in head:
            raise RecipeError(
                f"learner.teacher: {self._teacher.origin} must be a deep model with this recipe's "
                "inputs. Start from the recipe that trained it."
            )
        self._weight, self._bias = head["head.weight"], head["head.bias"]
        self.vit = load_vit(settings, run, settings.size)
        self.vit.blocks.requires_grad_(True)
        self.vit.last_norm.requires_grad_(True)
        self._student = Student(self.vit, len(self._weight))
        torch.manual_seed(run.seed)
        super().__init__(settings, run, self._student)
        self.attention = attention_layout(self.vit)
        if settings.augmentation.enabled:
            self.augmentation = settings.augmentation
        self._loss = self._distance
        # No checkpoint serves another teacher.
        self._digest = hashlib.sha256(f"{self._digest} {self._teacher.sha256}".encode()).hexdigest()

    def fit(self, train: Examples, validation: Examples | None) -> None:
        if missing := set(self.settings.probed_types) - set(train.attack_types.tolist()):
            raise DataError(
                f"learner.probed_types: the data have no attack of type {min(missing)!r}."
            )
        super().fit(train, validation)
        for name in self.settings.probed_types:
            attacks = self._some(train.attack_types == name, _ROWS_A_REGRESSION // 2)
            others = attacks - 1 if train.paired else self._some(train.labels == 0, len(attacks))
            rows = train.take(np.concatenate([attacks, others]))
            own = self._applied(self._student.standardised, rows)
            self._student.add_probe(own, torch.tensor(rows.labels).float(), self._logit_spread)

    def _some(self, wanted: np.ndarray, count: int) -> np.ndarray:
        return np.random.default_rng(self.run.seed).permutation(np.flatnonzero(wanted))[:count]

    def _applied(self, network: Callable[[Any], Tensor], rows: Examples) -> Tensor:
        self._student.to(self.device)
        numbers = number_type(self.settings.precision, self.device)
        return apply_to_all(network, rows.inputs, self.settings.batch_size, self.device, numbers)

    def _targets(self, train: Examples) -> Targets:
        embeddings = torch.from_numpy(self._teacher_embeddings(train))
        logits = embeddings @ torch.tensor(self._weight) + torch.tensor(self._bias)
        deviation = embeddings.std(0).clamp(min=_LEAST_DEVIATION)
        taught = torch.cat([logits, (embeddings - embeddings.mean(0)) / deviation], 1)
        self._logit_spread = max(logits.std().item(), _LEAST_DEVIATION**0.5)
        rows = self._some(np.ones(len(train)), _ROWS_A_REGRESSION)
        self._student.start_from(self._applied(self.vit, train.take(rows)), taught[rows])
        return super()._targets(train)._replace(taught=taught)

    def _teacher_embeddings(self, train: Examples) -> np.ndarray:
        """They take as long as several epochs, so they are kept for a run that resumes."""
        path = self._checkpoint_folder / "teacher.npy"
        if path.is_file():
            return np.load(path)
        embeddings = embed_rows(self._teacher, train, np.arange(len(train)), "Asking the teacher")
        content = io.BytesIO()
        np.save(content, embeddings)
        write_atomically(path, content.getvalue())
        return embeddings

    def _distance(self, outputs: Outputs, targets: Targets) -> Tensor:
        logits = (outputs.logits - targets.taught[:, 0]).square().mean() / self._logit_spread**2
        embeddings = (outputs.embeddings - targets.taught[:, 1:]).square().mean()
        return embeddings + self.settings.logit_weight * logits

    def to_onnx(self) -> onnx.ModelProto:
        return vit_graph(self.vit, self._student.cpu().plain_head())

    def picture(self, row: np.ndarray) -> Pixels:
        return row
