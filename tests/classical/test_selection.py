import numpy as np
import pytest

from facevet.learning.classical.selection import by_halves, by_random_subsets, uncorrelated
from facevet.learning.classical.settings import SelectionSettings
from tests.classical.making import examples, exported, fit, two_classes


def test_halves_keeps_only_strict_gains_from_each_half():
    worth = {0: 0.1, 1: 0.0, 2: -0.1, 3: 0.2, 4: 0.0, 5: 0.3}
    asked = []

    def judge(columns):
        asked.append(columns)
        return sum(worth[column] for column in columns)

    assert by_halves(judge, 6)[-1].columns == (3, 5, 0)
    assert asked[:5] == [(0, 1, 2), (0, 1, 2, 3), (0, 1, 2, 3, 4), (0, 1, 2, 3, 5), (3, 5)]


def test_halves_starts_from_nothing_when_the_second_half_is_useless():
    assert by_halves(lambda columns: 0.5 + 0.1 * (1 in columns), 4)[-1].columns == (0, 1)


def test_random_subsets_cover_every_size_and_return_the_records_in_order():
    merits = {}

    def judge(columns):
        return merits.setdefault(columns, np.sin(sum(columns)))

    records = by_random_subsets(judge, 30, SelectionSettings(), seed=0)
    sizes = np.bincount([len(columns) for columns in merits])
    assert list(np.flatnonzero(sizes)) == list(range(3, 31))
    assert set(sizes[4:26]) == {25}
    assert records[-1].merit == max(merits.values())
    assert np.all(np.diff([record.merit for record in records]) > 0)


def test_the_correlation_filter_drops_later_copies_of_either_sign():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    features = np.column_stack([a, -a, b, b + 0.1 * noise, b + noise, np.ones(500)])
    assert list(uncorrelated(features, 0.95)) == [0, 2, 4, 5]
    assert list(uncorrelated(features, 1)) == [0, 2, 3, 4, 5]


@pytest.mark.parametrize("validation", [None, two_classes(seed=1)], ids=["inner", "given"])
@pytest.mark.parametrize(
    "selection",
    [
        {"strategy": "halves", "judges": ["svm-poly1", "forest"]},
        {"strategy": "random", "draws": 3, "largest": 6},
    ],
    ids=["halves", "random"],
)
def test_judged_selection_finds_the_signal_and_is_exported(selection, validation):
    parameters = {"forest": {"n_estimators": 3}}
    learner = fit(
        two_classes(), validation, selection=selection, classifier="lda", parameters=parameters
    )
    chosen = learner.transform.selection
    assert {0, 1, 2} & set(chosen.columns) and len(chosen.columns) < 12
    assert 1 <= len(chosen.records) <= 5
    test = two_classes(seed=2).inputs
    np.testing.assert_allclose(
        exported(learner)(test["face"]), learner.decision_function(test), 1e-5
    )


def test_validation_rows_choose_features_but_teach_nothing():
    train, validation = two_classes(), two_classes(seed=1)
    shifted = examples(validation.inputs["face"] + 100, 1 - validation.labels)
    steps = {"pca": {"components": "variance"}, "lda": "components", "search": {"draws": 2}}
    first, second = (fit(train, held, **steps) for held in (validation, shifted))
    np.testing.assert_array_equal(
        first.decision_function(validation.inputs), second.decision_function(validation.inputs)
    )
