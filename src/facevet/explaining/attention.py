"""Where a vision transformer's class token gathers its information."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from facevet.core.errors import ModelError
from facevet.core.types import Pixels
from facevet.explaining import drawing
from facevet.pipeline.card import AttentionLayout
from facevet.pipeline.model import Model

_COLUMNS, _TILE = 4, 128


@dataclass(frozen=True)
class AttentionMaps:
    """Each map has a value for each patch of `crop`, and is divided by its own maximum."""

    crop: Pixels
    blocks: np.ndarray
    """Blocks x grid x grid."""
    rollout: np.ndarray
    """Grid x grid: the product over all blocks (Abnar and Zuidema 2020)."""

    @classmethod
    def of(cls, crop: Pixels, attention: np.ndarray, layout: AttentionLayout) -> Self:
        """`attention` is blocks x tokens x tokens, averaged over heads."""
        # The identity stands for the residual connection around each block.
        mixing = attention + np.eye(attention.shape[-1], dtype=attention.dtype)
        mixing /= mixing.sum(axis=-1, keepdims=True)
        rolled = mixing[-1, 0]
        for earlier in mixing[-2::-1]:
            rolled = rolled @ earlier
        patches = np.vstack([mixing[:, 0], rolled])[:, layout.leading_tokens :]
        patches /= np.maximum(patches.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
        maps = patches.reshape(-1, layout.grid, layout.grid)
        return cls(crop, maps[:-1], maps[-1])

    def rollout_picture(self, side: int = 256) -> Pixels:
        return drawing.overlaid(self.crop, drawing.upsampled(self.rollout, side))

    def heat_grid(self) -> Pixels:
        """Every block's heat map, four to a row."""
        return self._grid(drawing.heat_map)

    def multiplied_grid(self) -> Pixels:
        """The crop times every block's map, four to a row."""
        return self._grid(lambda heat: drawing.multiplied(self.crop, heat))

    def sheet(self, caption: str = "Input") -> Pixels:
        """The crop and its rollout, above both grids."""
        rollout = drawing.upsampled(self.rollout, _TILE)
        top = [
            (drawing.enlarged(self.crop, _TILE), caption),
            (drawing.heat_map(rollout), "Rollout"),
            (drawing.multiplied(self.crop, rollout), "Rollout, multiplied"),
        ]
        grids = np.hstack([self.heat_grid(), self.multiplied_grid()])
        return np.vstack([drawing.tiled(top, 2 * _COLUMNS), grids])

    def _grid(self, draw: Callable[[np.ndarray], Pixels]) -> Pixels:
        tiles = [
            (draw(drawing.upsampled(block, _TILE)), f"Block {number}")
            for number, block in enumerate(self.blocks)
        ]
        return drawing.tiled(tiles, _COLUMNS)


def attention_maps(model: Model, inputs: Mapping[str, np.ndarray]) -> AttentionMaps | None:
    """None for a model that gives no attention."""
    model = model.settling_stage(inputs) or model
    layout = model.card.attention
    if layout is None or "attention" not in model.outputs:
        return None
    attention = model.run(inputs, "attention")
    tokens = layout.leading_tokens + layout.grid**2
    if attention.shape[1:] != (tokens, tokens) or layout.input not in inputs:
        raise ModelError(f"{model.origin} has attention that does not match its card.")
    return AttentionMaps.of(inputs[layout.input], attention, layout)
