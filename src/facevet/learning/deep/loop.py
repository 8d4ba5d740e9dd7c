"""The Lightning loop that trains every network."""

import logging
import math
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.plugins.environments import LightningEnvironment
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from facevet.core.progress import track
from facevet.learning.deep.augmentation import augment
from facevet.learning.deep.batches import (
    Rows,
    gather,
    in_batches,
    number_type,
    prefetched,
    shuffled,
)
from facevet.learning.deep.checkpoints import OptimiserState
from facevet.learning.deep.classifier import Classifier
from facevet.learning.deep.losses import Loss, Targets, Teaching
from facevet.learning.deep.settings import Augmentation, LoopSettings

_PRECISIONS = {torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed"}
_MOMENTUM = 0.9


@dataclass(frozen=True)
class Job:
    classifier: Classifier
    rows: Rows
    targets: Targets
    paired: bool
    loss: Loss
    settings: LoopSettings
    augmentation: Augmentation | None
    teaching: Teaching | None
    seed: int
    device: torch.device
    after_epoch: Callable[[float, float, OptimiserState], None]
    """Called with the epoch's mean loss, its accuracy and the optimiser's state."""


def train(job: Job, epochs_done: int, optimiser_state: OptimiserState) -> None:
    """Run the remaining epochs. Each draws from a seed of its own, so resuming changes nothing."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    module = _Module(job, epochs_done, optimiser_state)
    # Inside a SLURM job, Lightning would otherwise take itself for one process of many.
    plugins = [LightningEnvironment()]
    if precision := _PRECISIONS.get(number_type(job.settings.precision, job.device)):
        # Given as the Trainer's `precision`, fp16 would become bf16 on a CPU.
        plugins.append(MixedPrecision(precision, job.device.type))
    interrupt_handler = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = lightning.Trainer(
            accelerator=job.device.type,
            devices=[job.device.index] if job.device.type == "cuda" else 1,
            max_epochs=job.settings.epochs - epochs_done,
            barebones=True,
            plugins=plugins,
        )
        try:
            trainer.fit(module, _Batches(module))
        except SystemExit:
            # Lightning turns Ctrl-C into exit code 1 and SIGTERM into 0. Both mean otherwise here.
            if trainer.received_sigterm:
                sys.exit(128 + signal.SIGTERM)
            signal.signal(signal.SIGINT, interrupt_handler)
            raise KeyboardInterrupt from None


@torch.no_grad()
def regress(job: Job, penalty: float) -> None:
    """Fit the head alone to rows that are embeddings, as one epoch.

    A strong penalty on standardised embeddings keeps it to the few broad cues that carry over to
    other data. It also draws every score towards 0.5, which a second fit, of the scale, undoes.
    """
    rows, labels, weights = map(np.asarray, (job.rows, job.targets.labels, job.targets.weights))
    scaler = StandardScaler().fit(rows)
    standard = scaler.transform(rows)
    direction = LogisticRegression(C=1 / (penalty * len(rows)), max_iter=1000)
    along = standard @ direction.fit(standard, labels, weights).coef_.T
    scale = LogisticRegression().fit(along, labels, weights)
    weight, head = scale.coef_ * direction.coef_ / scaler.scale_, job.classifier.head
    head.weight.copy_(torch.from_numpy(weight))
    head.bias.copy_(torch.from_numpy(scale.intercept_ - weight @ scaler.mean_))
    job.after_epoch(log_loss(labels, scale.predict_proba(along)), scale.score(along, labels), {})


def rate_factor(step: int, total: int, settings: LoopSettings) -> float:
    """The share of the learning rate that applies at a step."""
    warmup = settings.warmup * total
    if step < warmup:
        return min((step + 1) / warmup, 1)
    if settings.schedule == "constant":
        return 1
    return (1 + math.cos(math.pi * (step - warmup) / (total - warmup))) / 2


class _Module(lightning.LightningModule):
    def __init__(self, job: Job, epochs_done: int, optimiser_state: OptimiserState) -> None:
        super().__init__()
        self.job = job
        self.classifier = job.classifier.train()
        self.epochs_done = epochs_done
        self._optimiser_state = optimiser_state
        self._sums: list[Tensor] = []

    def configure_optimizers(self) -> dict[str, Any]:
        settings = self.job.settings
        parameters = self.classifier.trainable()
        heads = [value for name, value in parameters.items() if not name.startswith("body.")]
        body = [value for name, value in parameters.items() if name.startswith("body.")]
        head_rate = settings.head_learning_rate or settings.learning_rate
        groups = [{"params": body}, {"params": heads, "lr": head_rate}]
        common = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay}
        if settings.optimiser == "sgd":
            optimiser = torch.optim.SGD(groups, momentum=_MOMENTUM, nesterov=True, **common)
        else:
            optimiser = torch.optim.AdamW(groups, fused=self.job.device.type != "mps", **common)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(self._optimiser_state)})
        steps = math.ceil(len(self.job.targets.labels) / settings.batch_size)
        first, total = self.epochs_done * steps, settings.epochs * steps
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: rate_factor(first + step, total, settings)
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_after_batch_transfer(self, batch: tuple[Any, Targets], _: int) -> tuple[Any, Targets]:
        inputs, targets = batch
        if chances := self.job.augmentation:
            inputs = {name: augment(pictures, chances) for name, pictures in inputs.items()}
        if self.job.teaching:
            inputs, taught = self.job.teaching(inputs)
            targets = targets._replace(taught=taught)
        return inputs, targets

    def training_step(self, batch: tuple[Mapping[str, Tensor] | Tensor, Targets]) -> Tensor:
        inputs, targets = batch
        outputs = self.classifier(inputs)
        loss = self.job.loss(outputs, targets)
        right = (outputs.logits >= 0) == (targets.labels == 1)
        # These stay on the device until the epoch ends: reading them would make each step wait.
        self._sums.append(torch.stack([loss.detach().float() * len(right), right.float().sum()]))
        return loss

    def on_train_epoch_end(self) -> None:
        loss, accuracy = (torch.stack(self._sums).sum(0) / len(self.job.targets.labels)).tolist()
        self._sums.clear()
        self.epochs_done += 1
        self.job.after_epoch(loss, accuracy, self.trainer.optimizers[0].state_dict()["state"])
        self.classifier.train()


class _Batches:
    def __init__(self, module: _Module) -> None:
        self._module = module

    def __iter__(self) -> Iterator[tuple[Any, Targets]]:
        job, number = self._module.job, self._module.epochs_done + 1
        random = np.random.default_rng([job.seed, number])
        torch.manual_seed(random.integers(2**63))
        order = shuffled(len(job.targets.labels), job.paired, random)
        batches = in_batches(order, job.settings.batch_size)
        description = f"Epoch {number} of {job.settings.epochs}"
        yield from track(prefetched(self._load, batches), description, len(batches))

    def _load(self, rows: np.ndarray) -> tuple[Any, Targets]:
        job = self._module.job
        return gather(job.rows, rows, job.device), Targets(*(part[rows] for part in job.targets))
