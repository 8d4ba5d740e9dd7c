"""The course of training, and faces with their scores."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageDraw

from facevet.learning.deep.epochs import Epoch
from facevet.types import Label, Pixels

_COLUMNS, _TILE, _CAPTION = 4, 128, 20


def draw_epochs(epochs: Sequence[Epoch], kept: Epoch) -> Figure:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for part in "training", "validation":
            values = [getattr(epoch, f"{part}_{measure}") for epoch in epochs]
            if None not in values:
                axes.plot([epoch.number for epoch in epochs], values, marker="o", label=part)
        axes.axvline(kept.number, color="grey", linestyle=":", label="kept")
        axes.set(xlabel="epoch", ylabel=measure)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend()
    return figure


def face_grid(pictures: Sequence[Pixels], labels: np.ndarray, scores: np.ndarray) -> Image.Image:
    """Each face above its true label and its score."""
    rows = -(-len(pictures) // _COLUMNS)
    grid = Image.new("RGB", (_COLUMNS * _TILE, rows * (_TILE + _CAPTION)), "white")
    for place, (picture, label, score) in enumerate(zip(pictures, labels, scores, strict=True)):
        x, y = place % _COLUMNS * _TILE, place // _COLUMNS * (_TILE + _CAPTION)
        grid.paste(Image.fromarray(picture).resize((_TILE, _TILE)), (x, y))
        caption = f"{get_args(Label)[label]}, score {score:.2f}"
        ImageDraw.Draw(grid).text((x + 3, y + _TILE + 3), caption, "black", font_size=11)
    return grid
