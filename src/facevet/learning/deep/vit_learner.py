"""A frozen ViT with a linear head, and adapters if the settings ask for them."""

import numpy as np
import onnx
import torch
from torch import nn

from facevet.core.errors import RecipeError
from facevet.core.types import Pixels
from facevet.learning.contract import Run
from facevet.learning.deep.backbones import load_backbone
from facevet.learning.deep.classifier import Classifier
from facevet.learning.deep.learner import DeepLearner
from facevet.learning.deep.lora import add_adapters
from facevet.learning.deep.settings import LoraSettings, ProbeSettings, VitSettings
from facevet.learning.deep.vit import Vit
from facevet.learning.deep.vit_graph import load_weights, vit_graph
from facevet.learning.quantising import float_weights
from facevet.pipeline.card import AttentionLayout
from facevet.pipeline.model import Model, model_path


def load_vit(settings: VitSettings, run: Run, size: int | None = None) -> Vit:
    """With `size`, it scales every input to that."""
    for name, spec in run.inputs.items():
        if spec.colour != "rgb" or spec.feature:
            raise RecipeError(f"inputs.{name}: a ViT takes colour: rgb and no feature.")
    sizes = {name: size or spec.size for name, spec in run.inputs.items()}
    vit = load_backbone(settings.backbone, sizes, settings.embedding == "class_and_mean")
    for stem, spec in zip(vit.stems, run.inputs.values(), strict=True):
        stem.input_size = spec.size
    vit.compiled = settings.compile
    return vit


def start_from(settings: ProbeSettings, vit: Vit, head: nn.Linear) -> None:
    """Take over the weights of `learner.start`, if the recipe names one."""
    if not settings.start:
        return
    earlier = Model.load(settings.start, threads=1).card.recipe.get("learner")
    if not isinstance(earlier, dict) or earlier.get("backbone") != settings.backbone:
        raise RecipeError(
            f"learner.start: {settings.start} was not trained on {settings.backbone}. "
            "Set learner.backbone to the one in its recipe."
        )
    load_weights(vit, head, float_weights(onnx.load(model_path(settings.start))))


def attention_layout(vit: Vit) -> AttentionLayout:
    stem = vit.stems[0]
    return AttentionLayout(
        input=vit.input_names[0], grid=stem.grid, leading_tokens=stem.leading_tokens
    )


class VitLearner(DeepLearner):
    def __init__(self, settings: ProbeSettings, run: Run) -> None:
        self.vit = load_vit(settings, run)
        head = nn.Linear(self.vit.width, 1)
        # A random start would outweigh what a short fit at a small learning rate can learn.
        for value in head.parameters():
            nn.init.zeros_(value)
        start_from(settings, self.vit, head)
        torch.manual_seed(run.seed)
        if isinstance(settings, LoraSettings):
            add_adapters(self.vit, settings)
        super().__init__(settings, run, Classifier(self.vit, head))
        if settings.augmentation.enabled:
            self.augmentation = settings.augmentation
        self.attention = attention_layout(self.vit)
        # An adapter's B starts at zero, so it alone scales the update, and A stays as trained.
        trainable = self.classifier.trainable().items()
        self._start = {name: one.detach().clone() for name, one in trainable if name[-2:] != ".a"}

    def finish(self) -> None:
        if isinstance(self.settings, LoraSettings):
            trained = self.classifier.trainable()
            for name, value in self._start.items():
                trained[name].data.lerp_(value.to(trained[name]), 1 - self.settings.update_share)

    def to_onnx(self) -> onnx.ModelProto:
        return vit_graph(self.vit, self.classifier.cpu().head)

    def picture(self, row: np.ndarray) -> Pixels:
        return row
