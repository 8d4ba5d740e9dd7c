"""Which model, samples and columns an evaluation uses."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from facevet.core.errors import DataError, ModelError
from facevet.core.types import Sample, Split
from facevet.evaluation.record import Band
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model
from facevet.tables import normalise
from facevet.tables.words import column_names


def open_model(model: str | Path, threshold: float | None = None) -> Model:
    """A model file, a bundled model's name or a training checkpoint, loaded for one thread."""
    if Path(model).suffix == ".safetensors":
        from facevet.recipes.checkpoints import checkpoint_model

        opened = checkpoint_model(Path(model))
    else:
        opened = Model.load(model, threads=1)
    if threshold is not None:
        if not 0 <= threshold <= 1:
            raise ModelError(f"--threshold {threshold} is outside a model's scores, 0 to 1.")
        opened.card = opened.card.model_copy(update=Band.at(threshold).model_dump())
    return opened


def choose_split(
    samples: Sequence[Sample], split: str | None, preferred: Sequence[Split]
) -> tuple[list[Sample], list[str]]:
    """The samples of `split`, or `all`, with a note on each data set that is not used whole.

    By default a data set gives the first `preferred` split that it names, or else everything.
    """
    chosen, notes = [], []
    for source in dict.fromkeys(sample.source for sample in samples):
        own = [sample for sample in samples if sample.source == source]
        named = {sample.split for sample in own if sample.split}
        wanted = split or next((name for name in preferred if name in named), "all")
        kept = [sample for sample in own if wanted in ("all", sample.split)]
        if not kept:
            choices = ", ".join([*sorted(named), "all"])
            raise DataError(f"{source} has no {wanted} split. Give --split one of: {choices}.")
        if len(kept) < len(own):
            notes.append(
                f"{source}: only its {wanted} split is used, {len(kept):,} of {len(own):,} "
                "samples. --split chooses another, or all."
            )
        chosen += kept
    return chosen, notes


def training_notes(card: ModelCard, samples: Sequence[Sample]) -> list[str]:
    """A card keeps only the names of its training data, so this is a suspicion and no refusal."""
    sources = {sample.source for sample in samples if sample.split in (None, "train")}
    return [
        f"The model was trained on data named {source.name}. If these are the same samples, the "
        "figures flatter it."
        for source in card.training_data
        if source.name in sources
    ]


def find_columns(wanted: Iterable[str], columns: Sequence[str]) -> list[str]:
    """The columns that `--by` names, in any letter case."""
    known = {normalise(column): column for column in columns}
    found = []
    for name in wanted:
        column = (
            name
            if name in columns
            else known.get(normalise(name)) or known.get(column_names([name])[0])
        )
        if column is None:
            raise DataError(
                f"--by {name}: there is no such column. Use one of: {', '.join(columns)}."
            )
        found.append(column)
    return list(dict.fromkeys(found))
