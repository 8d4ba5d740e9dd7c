"""Drawing a method's pictures into PNG files, with no display and no global state."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from facevet.core.files import write_atomically

CLASS_NAMES = ("bona fide", "attack")
CLASS_COLOURS = ("#0072b2", "#d55e00")


@contextmanager
def figure(
    path: Path, title: str, rows: int = 1, columns: int = 1, cell: tuple[float, float] = (6, 4)
) -> Iterator[Any]:
    """Gives the axes in reading order, each `cell` inches large, and saves them on leaving."""
    from matplotlib.figure import Figure  # Slow to import, and a recipe can be read without it.

    canvas = Figure(figsize=(columns * cell[0], rows * cell[1] + 0.4), layout="constrained")
    canvas.suptitle(title, wrap=True)
    yield canvas.subplots(rows, columns, squeeze=False).ravel()
    content = io.BytesIO()
    canvas.savefig(content, format="png", dpi=100)
    write_atomically(path, content.getvalue())


def gallery(
    path: Path, title: str, pictures: Sequence[tuple[np.ndarray, str]], columns: int
) -> None:
    """Captioned pictures, row by row: uint8, or floats from 0 to 1. No pictures, no file."""
    if not pictures:
        return
    columns = min(columns, len(pictures))
    with figure(path, title, -(-len(pictures) // columns), columns, (1.9, 2.2)) as axes:
        for panel in axes:
            panel.set_axis_off()
        for panel, (picture, caption) in zip(axes, pictures, strict=False):
            panel.imshow(picture, cmap="gray", vmin=0, vmax=255 if picture.dtype == np.uint8 else 1)
            panel.set_title(caption, fontsize=9)
