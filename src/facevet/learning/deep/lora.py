"""Low-rank adapters (Hu et al. 2022): a frozen weight W becomes W + B A."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from facevet.errors import RecipeError
from facevet.learning.deep.settings import LoraSettings
from facevet.learning.deep.vit import Vit


class LowRank(nn.Module):
    """Gives each chosen slice of a fused weight its own A and B, and leaves the others alone.

    As a parametrisation it makes `linear.weight` the merged weight, which the export reads.
    """

    def __init__(self, linear: nn.Linear, rank: int, chosen: Sequence[bool]) -> None:
        super().__init__()
        self.slices = len(chosen)
        self.indices = nn.Buffer(torch.tensor(chosen).nonzero()[:, 0], persistent=False)
        self.a = nn.Parameter(torch.empty(sum(chosen), rank, linear.in_features))
        self.b = nn.Parameter(torch.zeros(sum(chosen), linear.out_features // self.slices, rank))
        for matrix in self.a.data:
            nn.init.kaiming_uniform_(matrix, a=math.sqrt(5))

    def forward(self, weight: Tensor) -> Tensor:
        update = (self.b @ self.a).to(weight.dtype)
        sliced = weight.unflatten(0, (self.slices, -1))
        return sliced.index_add(0, self.indices, update).flatten(0, 1)


def add_adapters(vit: Vit, settings: LoraSettings) -> None:
    """Make the parts that `settings` names trainable."""
    count = len(vit.blocks)
    numbers = sorted(set(settings.blocks or range(count)))
    if numbers[-1] >= count:
        raise RecipeError(f"learner.blocks: the backbone has blocks 0 to {count - 1}.")
    for number in numbers:
        block = vit.blocks[number]
        slices = {
            block.qkv: ("q", "k", "v"),
            block.output: ("output",),
            block.widen: ("mlp",),
            block.narrow: ("mlp",),
        }
        for linear, names in slices.items():
            chosen = [name in settings.projections for name in names]
            if any(chosen):
                adapter = LowRank(linear, settings.rank, chosen)
                parametrize.register_parametrization(linear, "weight", adapter)
        for norm in block.attention_norm, block.mlp_norm, vit.last_norm:
            norm.requires_grad_(settings.train_norms)
