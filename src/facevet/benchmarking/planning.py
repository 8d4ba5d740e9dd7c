"""Every cell of a benchmark, checked for leaks before any of them runs."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from facevet.benchmarking.cells import Cell
from facevet.core.types import Sample
from facevet.datasets import manifest_row
from facevet.datasets.cache import cache_key
from facevet.protocols import Fold, make_folds, thin
from facevet.recipes.variants import Variant
from facevet.training.fitting import identity_of
from facevet.training.splitting import cut_keeping_copies, thinned_for, without_leaks


def plan_cells(
    variants: Sequence[Variant],
    samples: Sequence[Sample],
    protocol: str,
    seed: int,
    max_test_samples: int | None,
    out: Path,
) -> list[Cell]:
    """The folds follow `seed`, not the recipes' seeds, so that all variants face the same test."""

    @functools.cache
    def folds(share: float) -> list[Fold]:
        cut = functools.partial(make_folds, protocol, share=share, seed=seed)
        checked = map(without_leaks, cut_keeping_copies(cut, samples))
        return [_with_thinned_test(fold, max_test_samples) for fold in checked]

    prepared: dict[tuple[float, int | None], list[tuple[Fold, str]]] = {}
    cells = []
    for variant in variants:
        share = variant.recipe.validation.share
        key = share, variant.recipe.max_samples
        if key not in prepared:
            thinned = [thinned_for(variant.recipe, fold) for fold in folds(share)]
            prepared[key] = [(fold, _digest(fold)) for fold in thinned]
        cells += [Cell(variant, fold, digest, out) for fold, digest in prepared[key]]
    return cells


def _with_thinned_test(fold: Fold, most: int | None) -> Fold:
    test = thin(fold.test, most)
    if len(test) == len(fold.test):
        return fold
    return replace(fold, test=test).noting(
        f"Thinned to {len(test):,} of {len(fold.test):,} test samples."
    )


def _digest(fold: Fold) -> str:
    contents = [identity_of(part) for part in (fold.train, fold.validation, fold.test)]
    return cache_key(contents, [manifest_row(sample) for sample in fold.test], fold.notes)
