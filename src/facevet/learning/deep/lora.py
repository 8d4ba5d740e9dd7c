"""Low-rank adapters (Hu et al. 2022): a frozen weight W becomes W + B A."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from facevet.core.errors import RecipeError
from facevet.learning.deep.settings import LoraSettings
from facevet.learning.deep.vit import Vit

_SLICES = {"qkv": ("q", "k", "v"), "output": ("output",), "widen": ("mlp",), "narrow": ("mlp",)}


class Adapted(nn.Module):
    """A frozen layer in which each chosen slice of a fused weight has its own A and B.

    Training keeps the update beside W, which spares the gradient of a whole matrix. The export
    reads the merged `weight`.
    """

    def __init__(self, frozen: nn.Linear, rank: int, chosen: Sequence[bool]) -> None:
        super().__init__()
        self.frozen = frozen
        self.placement = nn.Buffer(torch.eye(len(chosen))[:, list(chosen)], persistent=False)
        self.a = nn.Parameter(torch.empty(sum(chosen), rank, frozen.in_features))
        self.b = nn.Parameter(torch.zeros(sum(chosen), frozen.out_features // len(chosen), rank))
        for matrix in self.a.data:
            nn.init.kaiming_uniform_(matrix, a=math.sqrt(5))

    @property
    def weight(self) -> Tensor:
        return self.frozen.weight + self._placed_b() @ self.a.flatten(0, 1)

    @property
    def bias(self) -> Tensor:
        return self.frozen.bias

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        reduced = rows @ self.a.flatten(0, 1).T
        # In place, which spares a copy of the output. Autocast skips such calls, hence the cast.
        result = self.frozen(rows).addmm_(reduced, self._placed_b().T.to(reduced.dtype))
        return result.unflatten(0, values.shape[:-1])

    def _placed_b(self) -> Tensor:
        """Every B in one matrix, with zeros in the slices that are left alone."""
        return (self.placement[:, None, :, None] * self.b.transpose(0, 1)).flatten(2).flatten(0, 1)


def add_adapters(vit: Vit, settings: LoraSettings) -> None:
    """Make the parts that `settings` names trainable."""
    count = len(vit.blocks)
    numbers = sorted(set(settings.blocks or range(count)))
    if numbers[-1] >= count:
        raise RecipeError(f"learner.blocks: the backbone has blocks 0 to {count - 1}.")
    for number in numbers:
        block = vit.blocks[number]
        for layer, names in _SLICES.items():
            chosen = [name in settings.projections for name in names]
            if any(chosen):
                setattr(block, layer, Adapted(getattr(block, layer), settings.rank, chosen))
        for norm in block.attention_norm, block.mlp_norm, vit.last_norm:
            norm.requires_grad_(settings.train_norms)
