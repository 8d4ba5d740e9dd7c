"""Which settings suit a classical recipe? The mean AUC of frames, over several data sets.

    python benchmarks/recipe_defaults.py RECIPE DATA DATA...

`within` is 2-fold cross-validation by group inside each data set, and `across` leaves each data
set out in turn. Classifiers are not searched, and forests are small, so that it takes a minute.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from facevet.learning.classical.blocks import Labelled, Table
from facevet.learning.classical.fitting import fit_all
from facevet.learning.classical.settings import ClassicalSettings
from facevet.metrics import auc
from facevet.recipes.loading import load_recipe
from facevet.recipes.schema import Recipe
from facevet.training import read_data
from facevet.training.examples import collect_examples

MOST_ROWS = 500
CHEAP = {"learner.search.draws": 0, "learner.parameters.forest.n_estimators": 60}
FEATURE, PARAMETERS = "inputs.face.feature", "inputs.face.feature.parameters"
CROPS = [("box", 1), ("square", 2), ("square", 4), ("frame", 1)]
LEARNERS = [
    ("forest", "variance", "components"),
    ("svm", "variance", "components"),
    ("svm", 0, "none"),
]
CANDIDATES = {
    "lbp": (
        [{"inputs.face": {"crop": crop, "scale": scale}} for crop, scale in CROPS],
        [
            {"learner": {"classifier": name, "pca": {"components": count}, "lda": lda}}
            for name, count, lda in LEARNERS
        ],
    ),
    "eigenfaces": (
        [
            {FEATURE: feature, "inputs.face.colour": "grey", "sampling": sampling}
            for feature in ({"name": "pixels"}, {"name": "dct", "parameters": {"log": True}})
            for sampling in ({"mode": "first"}, {"mode": "spread", "count": 4})
        ],
        [{"learner.classifier": name} for name in ("svm", "lda")],
    ),
    "cooccurrence": (
        [
            {PARAMETERS: {"variant": variant, "min_max": min_max}}
            for variant, min_max in product(("pairs", "triples"), (True, False))
        ],
        [{"learner.classifier": name} for name in ("svm", "logistic", "forest")],
    ),
    "texture": (
        [{PARAMETERS: {"lbp": lbp}, "sampling.count": 4} for lbp in (False, True)],
        [{"learner.classifier": name} for name in ("forest", "svm", "logistic")],
    ),
}


def rows_of(recipe: Recipe, data: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        samples = read_data(data)
        found = collect_examples(samples, recipe.inputs, recipe.sampling, Path(folder)).examples
        kept = found.take(np.arange(0, len(found), max(len(found) // MOST_ROWS, 1)))
    return np.array(kept.inputs["face"]), kept.labels, kept.groups


def measure(recipe: Recipe, train: Labelled, test: Labelled) -> float:
    settings = ClassicalSettings.model_validate(recipe.learner)
    return auc(test.labels, fit_all(train, None, settings, recipe.seed).scores(test.table))


def main(name: str, *data: str) -> None:
    inputs, learners = CANDIDATES[name]
    for of_input in inputs:
        parts = [rows_of(load_recipe(name, of_input), one) for one in data]
        values, labels, groups = map(np.concatenate, zip(*parts, strict=True))
        rows = Labelled(Table.of(values), labels, groups)
        sets = np.repeat(range(len(parts)), [len(part[1]) for part in parts])
        pairs = [(rows.take(sets != one), rows.take(sets == one)) for one in range(len(parts))]
        for of_learner in learners:
            recipe = load_recipe(name, CHEAP | of_input | of_learner)
            halves = (fold for _, own in pairs for fold in own.folds(2, recipe.seed))
            within = np.mean([measure(recipe, *fold) for fold in halves])
            across = np.mean([measure(recipe, *pair) for pair in pairs])
            print(f"within {within:.3f}, across {across:.3f}:", of_input | of_learner, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
