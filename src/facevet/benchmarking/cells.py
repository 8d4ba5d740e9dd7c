"""A benchmark's cells, each one entry on one fold. A recipe's cell trains a fresh model."""

import functools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from facevet.benchmarking.ready import Ready, stated_scores
from facevet.core.files import write_atomically
from facevet.core.types import Sample
from facevet.datasets import manifest_row
from facevet.datasets.cache import cache_key
from facevet.evaluation import write_evaluation
from facevet.evaluation.folder import RunRecord
from facevet.evaluation.scoring import ScoredSample, score_samples
from facevet.pipeline.model import Model
from facevet.protocols import Fold, make_folds
from facevet.recipes.schema import Validation
from facevet.recipes.variants import Variant
from facevet.training import train_fold
from facevet.training.fitting import identity_of
from facevet.training.splitting import cut_keeping_copies, without_leaks

_RECEIPT = "finished.json"
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Cell:
    variant: Variant | Ready
    fold: Fold
    data_digest: str
    out: Path
    stated: Sequence[ScoredSample] = ()
    """A score file's results on the test part."""

    @property
    def warnings(self) -> list[str]:
        return self.variant.warnings(self.fold.test) if isinstance(self.variant, Ready) else []

    @property
    def label(self) -> str:
        return f"{self.variant.label}, {self.fold.name}"

    @property
    def folder(self) -> Path:
        return self.out / "runs" / _file_name(self.variant.label) / _file_name(self.fold.name)

    @property
    def fingerprint(self) -> str:
        if isinstance(self.variant, Ready):
            return cache_key(version("facevet"), self.variant.sha256, self.data_digest)
        recipe = self.variant.recipe.model_dump(mode="json", exclude={"device"})
        return cache_key(version("facevet"), recipe, self.data_digest)

    def figures(self) -> dict[str, Any] | None:
        """The figures that an earlier run of this very cell left, if it ended."""
        try:
            receipt = json.loads((self.folder / _RECEIPT).read_bytes())
            figures = json.loads((self.folder / "metrics.json").read_bytes())
            if receipt["fingerprint"] == self.fingerprint and (self.folder / "scores.csv").exists():
                return figures | {"validation": receipt["validation"]}
        except (FileNotFoundError, ValueError, KeyError):
            pass
        return None


def run_cell(cell: Cell) -> None:
    """Safe to run again, as Dask does after a worker's death: the receipt is written last."""
    if cell.figures() is not None:
        return
    (cell.folder / _RECEIPT).unlink(missing_ok=True)
    if isinstance(cell.variant, Ready):
        path, record, validation = cell.variant.path, cell.variant.record, {}
        record = record.model_copy(
            update={"notes": (*cell.fold.notes, *record.notes, *cell.warnings)}
        )
        scored = cell.stated or score_samples(Model.load(path, threads=1), cell.fold.test)
    else:
        trained = train_fold(cell.variant.recipe, cell.fold, cell.folder / "model.onnx")
        model = Model.load(trained.path, threads=1)
        record = RunRecord.of(model, notes=cell.fold.notes, outputs=trained.folder)
        scored = score_samples(model, cell.fold.test)
        validation = next((figures.values for figures in trained.card.validation), {})
    write_evaluation(cell.folder, scored, record)
    receipt = {"fingerprint": cell.fingerprint, "validation": validation}
    write_atomically(cell.folder / _RECEIPT, json.dumps(receipt).encode())


def _file_name(text: str) -> str:
    """Labels hold users' text. A digest keeps apart those that lose letters here."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", text) and len(text) <= _LONGEST_NAME:
        return text
    readable = re.sub(r"[^a-z0-9]+", "-", re.sub(r"\w+\.(?=[a-z])", "", text.lower()))
    return f"{readable[:_LONGEST_NAME].strip('-')}.{cache_key(text)[:8]}".lstrip(".")


def plan_cells(
    variants: Sequence[Variant | Ready],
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
        return [fold.thinned(max_test_samples, "test") for fold in checked]

    @functools.cache
    def prepared(share: float, most: int | None) -> list[tuple[Fold, str]]:
        thinned = (fold.thinned(most, "train", "validation") for fold in folds(share))
        return [(fold, _digest(fold)) for fold in thinned]

    def cells(variant: Variant | Ready) -> list[Cell]:
        if isinstance(variant, Variant):
            own = prepared(variant.recipe.validation.share, variant.recipe.max_samples)
            return [Cell(variant, fold, digest, out) for fold, digest in own]
        tests = [replace(fold, train=[], validation=[]) for fold in folds(first_share)]
        stated: Sequence[Sequence[ScoredSample]] = [()] * len(tests)
        if variant.path.suffix.lower() == ".csv":
            stated = stated_scores(variant.path, [fold.test for fold in tests])
        return [
            Cell(variant, fold, _digest(fold), out, scores)
            for fold, scores in zip(tests, stated, strict=True)
        ]

    shares = (one.recipe.validation.share for one in variants if isinstance(one, Variant))
    first_share = next(shares, Validation().share)
    return [cell for variant in variants for cell in cells(variant)]


def _digest(fold: Fold) -> str:
    contents = [identity_of(part) for part in (fold.train, fold.validation, fold.test)]
    return cache_key(contents, [manifest_row(sample) for sample in fold.test], fold.notes)
