"""Which crop and resize filter suit `lbp`? Grouped cross-validation on the training split alone.

    python benchmarks/lbp_inputs.py NUAA_FOLDER

It takes about three minutes of one core on the whole of NUAA. The classifiers are not searched.
"""

import sys
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from facevet.datasets import read_dataset
from facevet.datasets.extraction import observe
from facevet.learning.classical.blocks import Labelled, Table
from facevet.learning.classical.classifier import Classifier
from facevet.learning.classical.search import balanced_accuracy, transformed_folds
from facevet.learning.classical.settings import ClassicalSettings
from facevet.pipeline.card import Resize
from facevet.pipeline.crops import featurise
from facevet.protocols import block_ids
from facevet.recipes.loading import load_recipe

CROPS = {
    "face box": {"crop": "box"},
    "box x 1.5": {"crop": "box", "scale": 1.5},
    "whole frame": {"crop": "frame"},
}


def cross_validate(rows: Labelled, settings: ClassicalSettings, seed: int) -> str:
    folds, figures = transformed_folds(rows, settings, seed), []
    for name in ("forest", "svm"):
        classifier = Classifier(settings.changed(classifier=name), seed)
        predictions = [classifier.fit(f.features, f.labels).predict(f.held_features) for f in folds]
        figures.append(f"{balanced_accuracy(folds, predictions):.3f}")
    return " / ".join(figures)


def main(data: Path) -> None:
    recipe = load_recipe("lbp")
    settings = ClassicalSettings.model_validate(recipe.learner)
    specs = {
        f"{crop} {resize}": recipe.inputs["face"].model_copy(update=keys | {"resize": resize})
        for (crop, keys), resize in product(CROPS.items(), get_args(Resize))
    }
    samples = [sample for sample in read_dataset(data) if sample.split == "train"]
    features: dict[str, list[np.ndarray]] = {name: [] for name in specs}
    labels, groups = [], []
    for sample, group in zip(samples, block_ids(samples), strict=True):
        seen = observe(sample.path, specs, recipe.sampling, sample.face)
        for name, crops in seen.crops.items():
            features[name] += [featurise(crop, specs[name]) for crop in crops]
        labels += [int(sample.label == "attack")] * len(seen)
        groups += [group] * len(seen)

    print(f"Balanced accuracy of forest / SVM, on {len(labels)} faces in {len(samples)} files.\n")
    print("| Resize |", " | ".join(CROPS), "|")
    print("|---" * (1 + len(CROPS)) + "|")
    for resize in get_args(Resize):
        tables = (Table.of(np.array(features[f"{crop} {resize}"])) for crop in CROPS)
        parts = (Labelled(table, np.array(labels), np.array(groups)) for table in tables)
        cells = [cross_validate(rows, settings, recipe.seed) for rows in parts]
        print(f"| `{resize}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
