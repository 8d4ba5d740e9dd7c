"""The folder beside a model, with its method's pictures and tables."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from facevet.core.files import write_atomically
from facevet.explaining.attention import attention_maps
from facevet.learning.contract import Examples
from facevet.learning.figures import CLASS_NAMES
from facevet.pipeline.model import Model
from facevet.tables import write_table
from facevet.training.examples import Skipped

_INDEX = ".written"


def outputs_folder(model: Path) -> Path:
    return model.with_name(f"{model.stem}.outputs")


@contextmanager
def replacing_outputs(folder: Path) -> Iterator[None]:
    """After a run that succeeds, no picture or table of an earlier run passes for one of its own.

    Only files that the earlier run listed are deleted.
    """
    index = folder / _INDEX
    before = _stamps(folder)
    yield
    written = [name for name, stamp in _stamps(folder).items() if before.get(name) != stamp]
    earlier = index.read_text(encoding="utf-8").splitlines() if index.is_file() else ()
    for name in (before.keys() & earlier) - set(written):
        (folder / name).unlink(missing_ok=True)
    write_atomically(index, "\n".join(written).encode())


def write_skipped(folder: Path, skipped: Sequence[Skipped]) -> None:
    rows = (
        {"source": one.source, "path": one.name, "label": one.label, "reason": why, "detail": more}
        for one, why, more in skipped
    )
    write_table(folder / "skipped.csv", ("source", "path", "label", "reason", "detail"), rows)


def _stamps(folder: Path) -> dict[str, int]:
    paths = (*folder.glob("*.png"), *folder.glob("*.csv"))
    return {path.name: path.stat().st_mtime_ns for path in paths}


def write_attention(folder: Path, model: Model, examples: Examples) -> None:
    """On one face of each class. From the final file, so the maps are those of a report."""
    for label, name in enumerate(CLASS_NAMES):
        for row in np.flatnonzero(examples.labels == label)[:1]:
            inputs = {key: values[[row]][0] for key, values in examples.inputs.items()}
            if maps := attention_maps(model, inputs):
                sheet = maps.sheet(f"{name.capitalize()}, score {model.score(inputs):.2f}")
                Image.fromarray(sheet).save(folder / f"attention-{name.replace(' ', '-')}.png")
