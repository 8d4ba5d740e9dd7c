"""The course of training, as pictures and as TensorBoard logs."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image, ImageDraw

from facevet.core.types import Label, Pixels
from facevet.learning.deep.checkpoints import Epoch
from facevet.learning.figures import CLASS_NAMES, figure

_COLUMNS, _TILE, _CAPTION = 4, 128, 20


def draw_epochs(path: Path, epochs: Sequence[Epoch], kept: Epoch) -> None:
    numbers = [epoch.number for epoch in epochs]
    with figure(path, "Loss and accuracy by epoch", columns=2, cell=(4.5, 3.2)) as panels:
        for axes, measure in zip(panels, ("loss", "accuracy"), strict=True):
            for part in "training", "validation":
                values = [getattr(epoch, f"{part}_{measure}") for epoch in epochs]
                if None not in values:
                    axes.plot(numbers, values, marker="o", label=part)
            axes.axvline(kept.number, color="grey", linestyle=":", label="kept")
            axes.set(xlabel="epoch", ylabel=measure)
            axes.locator_params("x", integer=True, min_n_ticks=1)
            axes.legend()


def face_grid(pictures: Sequence[Pixels], labels: np.ndarray, scores: np.ndarray) -> Image.Image:
    """Each face above its true label and its score."""
    rows = -(-len(pictures) // _COLUMNS)
    grid = Image.new("RGB", (_COLUMNS * _TILE, rows * (_TILE + _CAPTION)), "white")
    for place, (picture, label, score) in enumerate(zip(pictures, labels, scores, strict=True)):
        x, y = place % _COLUMNS * _TILE, place // _COLUMNS * (_TILE + _CAPTION)
        grid.paste(Image.fromarray(picture).resize((_TILE, _TILE)), (x, y))
        caption = f"{CLASS_NAMES[label]}, score {score:.2f}"
        ImageDraw.Draw(grid).text((x + 3, y + _TILE + 3), caption, "black", font_size=11)
    return grid


class Board:
    def __init__(self, folder: Path, first_epoch: int) -> None:
        from torch.utils.tensorboard import SummaryWriter  # Slow, and restoring needs none.

        self._writer = SummaryWriter(str(folder), purge_step=first_epoch)

    def close(self) -> None:
        self._writer.close()

    def add_epoch(self, epoch: Epoch) -> None:
        for name, value in epoch.model_dump(exclude={"number"}, exclude_none=True).items():
            self._writer.add_scalar(name, value, epoch.number)

    def add_scores(self, number: int, labels: np.ndarray, scores: np.ndarray) -> None:
        for label in np.unique(labels):
            name = f"validation_scores/{get_args(Label)[label]}"
            self._writer.add_histogram(name, scores[labels == label], number, bins="sqrt")

    def add_faces(
        self, number: int, pictures: Sequence[Pixels], labels: np.ndarray, scores: np.ndarray
    ) -> None:
        grid = np.asarray(face_grid(pictures, labels, scores))
        self._writer.add_image("faces", grid, number, dataformats="HWC")
        self._writer.flush()
