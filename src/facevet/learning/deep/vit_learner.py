"""A frozen ViT with a linear head, and adapters if the settings ask for them."""

import numpy as np
import onnx
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import nn

from facevet.core.errors import RecipeError
from facevet.core.types import Pixels
from facevet.learning.contract import Examples, Run
from facevet.learning.deep.backbones import load_backbone
from facevet.learning.deep.batches import apply_to_all, shuffled
from facevet.learning.deep.classifier import Classifier
from facevet.learning.deep.learner import DeepLearner
from facevet.learning.deep.lora import add_adapters
from facevet.learning.deep.settings import LoraSettings, ProbeSettings
from facevet.learning.deep.vit_graph import load_weights, vit_graph
from facevet.learning.quantising import float_weights
from facevet.pipeline.card import AttentionLayout
from facevet.pipeline.model import Model, model_path


class VitLearner(DeepLearner):
    def __init__(self, settings: ProbeSettings, run: Run) -> None:
        for name, spec in run.inputs.items():
            if spec.colour != "rgb" or spec.feature:
                raise RecipeError(f"inputs.{name}: a ViT takes colour: rgb and no feature.")
        sizes = {name: spec.size for name, spec in run.inputs.items()}
        self.vit = load_backbone(settings.backbone, sizes, settings.embedding == "class_and_mean")
        head = nn.Linear(self.vit.width, 1)
        # A random start would outweigh what a short fit at a small learning rate can learn.
        for value in head.parameters():
            nn.init.zeros_(value)
        if settings.start:
            self._start_from(settings.start, settings.backbone, head)
        torch.manual_seed(run.seed)
        if isinstance(settings, LoraSettings):
            add_adapters(self.vit, settings)
        super().__init__(settings, run, Classifier(self.vit, head))
        if settings.augmentation.enabled:
            self.augmentation = settings.augmentation
        stem = self.vit.stems[0]
        self.attention = AttentionLayout(
            input=self.vit.input_names[0], grid=stem.grid, leading_tokens=stem.leading_tokens
        )

    def _start_from(self, start: str, backbone: str, head: nn.Linear) -> None:
        earlier = Model.load(start, threads=1).card.recipe.get("learner")
        if not isinstance(earlier, dict) or earlier.get("backbone") != backbone:
            raise RecipeError(
                f"learner.start: {start} was not trained on {backbone}. "
                "Set learner.backbone to the one in its recipe."
            )
        load_weights(self.vit, head, float_weights(onnx.load(model_path(start))))

    def prepare(self, train: Examples, numbers: torch.dtype) -> None:
        settings = self.settings
        if not isinstance(settings, LoraSettings) or not settings.head_start:
            return
        shuffle = shuffled(len(train), train.paired, np.random.default_rng(self.run.seed))
        rows = np.sort(shuffle[: settings.head_start.rows])
        # A rare class may be missing from so few rows.
        rows = np.union1d(rows, np.unique(train.labels, return_index=True)[1])
        some, vit = train.take(rows), self.vit.to(self.device)
        embeddings = apply_to_all(vit, some.inputs, settings.batch_size, self.device, numbers)
        scaler = StandardScaler().fit(embeddings.numpy())
        probe = LogisticRegression(C=settings.head_start.c, class_weight="balanced", max_iter=1000)
        probe.fit(scaler.transform(embeddings.numpy()), some.labels)
        weight, head = probe.coef_ / scaler.scale_, self.classifier.head
        head.weight.data.copy_(torch.from_numpy(weight))
        head.bias.data.copy_(torch.from_numpy(probe.intercept_ - weight @ scaler.mean_))

    def to_onnx(self) -> onnx.ModelProto:
        return vit_graph(self.vit, self.classifier.cpu().eval().head)

    def picture(self, row: np.ndarray) -> Pixels:
        return row
