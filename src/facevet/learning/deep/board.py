"""TensorBoard logs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self, get_args

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from facevet.core.types import Label, Pixels
from facevet.learning.deep.epochs import Epoch
from facevet.learning.deep.pictures import face_grid


class Board:
    def __init__(self, folder: Path, first_epoch: int) -> None:
        self._writer = SummaryWriter(str(folder), purge_step=first_epoch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
