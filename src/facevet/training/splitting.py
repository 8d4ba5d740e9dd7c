"""Folds that are safe to train on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from facevet.audit import group_copies, refuse_leaks
from facevet.core.errors import DataError
from facevet.core.types import Label, Sample
from facevet.protocols import Fold
from facevet.recipes.schema import Recipe

_PLACE = "facevet.place"


def cut_keeping_copies(
    cut: Callable[[Sequence[Sample]], list[Fold]], samples: Sequence[Sample]
) -> list[Fold]:
    """Copies and near-identical frames stay on one side, whether or not the data say so."""
    # A protocol may hand back changed samples, so each stand-in carries its place.
    stand_ins = [
        replace(one, columns={**one.columns, _PLACE: str(place)})
        for place, one in enumerate(group_copies(samples))
    ]

    def restored(part: Iterable[Sample]) -> list[Sample]:
        pairs = ((one, samples[int(one.columns[_PLACE])]) for one in part)
        return [replace(one, path=real.path, columns=real.columns) for one, real in pairs]

    return [
        replace(
            fold,
            train=restored(fold.train),
            validation=restored(fold.validation),
            test=restored(fold.test),
        )
        for fold in cut(stand_ins)
    ]


def without_leaks(fold: Fold) -> Fold:
    """The fold with its known overlaps in its notes. Any other overlap is refused."""
    parts = {"train": fold.train, "validation": fold.validation, "test": fold.test}
    return fold.noting(*refuse_leaks(parts, known_overlaps=fold.known_overlaps))


def require_classes(recipe: Recipe, train: Sequence[Sample]) -> None:
    if not train:
        raise DataError(
            "The data hold no training samples. Mark some rows `train` in the split column, "
            "or add a train/ folder."
        )
    needed: set[Label] = {"bona_fide"} if recipe.synthesis else {"bona_fide", "attack"}
    if missing := needed - {sample.label for sample in train}:
        label = missing.pop()
        raise DataError(
            f"The training data hold only one class: there is no {label} sample. Add some, in "
            f"a folder named {label}/ or as manifest rows labelled {label}."
        )
