import logging
import sys

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from facevet.core.errors import TrainingError
from facevet.features.representations import dct_coefficients
from facevet.learning.classical import blocks, pca
from facevet.learning.classical.blocks import Table
from facevet.learning.classical.pca import Pca
from facevet.learning.classical.transform import Scaler
from facevet.learning.rows import RowWriter
from tests.classical.making import examples, exported, fit, two_classes


def correlated(rows, width, seed=0):
    random = np.random.default_rng(seed)
    strengths = 0.8 ** np.arange(width)
    return random.normal(size=(rows, width)) * strengths @ random.normal(size=(width, width)) + 5


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 500)


@pytest.mark.parametrize(
    ("ours", "reference"), [(Scaler.standard, StandardScaler), (Scaler.min_max, MinMaxScaler)]
)
def test_scalers_match_scikit_learn_and_silence_constant_features(ours, reference, small_blocks):
    values = correlated(200, 8)
    values[:, 3] = 0.1
    scaler = ours(Table.of(values))
    np.testing.assert_allclose(scaler.apply(values), reference().fit_transform(values), atol=1e-9)
    np.testing.assert_allclose(scaler.undo(scaler.apply(values)), values)
    assert not scaler.apply(values + 1)[:, 3].any()


@given(rows=st.integers(6, 40), width=st.integers(5, 20), seed=st.integers(0, 99))
def test_pca_matches_scikit_learn_on_tall_and_wide_tables(rows, width, seed):
    values = correlated(rows, width, seed)
    ours, reference = Pca.fit(Table.of(values), 4, 0), PCA(4, svd_solver="full").fit(values)
    np.testing.assert_allclose(abs(ours.apply(values)), abs(reference.transform(values)), atol=1e-4)
    np.testing.assert_allclose(
        ours.cumulative_variance[:4], reference.explained_variance_ratio_.cumsum()
    )


@pytest.mark.parametrize("width", [80, 20])
def test_pca_by_blocks_finds_the_exact_components(monkeypatch, small_blocks, width):
    table = Table.of(correlated(300, width))
    exact = Pca.fit(table, 5, 0)
    monkeypatch.setattr(pca, "EXACT_VALUES", 0)
    monkeypatch.setattr(pca, "_exact", None)
    by_blocks = Pca.fit(table, 5, 0)
    np.testing.assert_allclose(by_blocks.axes, exact.axes, atol=1e-5)
    np.testing.assert_allclose(by_blocks.cumulative_variance, exact.cumulative_variance[:5])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hand pages back when they like")
def test_reading_a_mapped_table_does_not_keep_it_in_memory(tmp_path):
    writer = RowWriter(tmp_path)
    for _ in range(100):
        writer.append({"face": np.ones((1, 250_000), np.float32)})
    table = Table.of(writer.finish()["face"])
    before = psutil.Process().memory_info().shared
    assert sum(block.sum() for block in table.blocks()) == 25e6
    assert psutil.Process().memory_info().shared - before < 20e6


def test_the_cut_offs_follow_the_correlation_matrix():
    values = correlated(200, 20).astype(np.float32)
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]
    rows = examples(values, np.arange(200) % 2)
    counts = {
        rule: len(fit(rows, scaling="standard", pca={"components": rule}).transform.pca.axes)
        for rule in ("variance", "kaiser")
    }
    assert counts["kaiser"] == np.sum(eigenvalues > 1)
    assert eigenvalues[: counts["variance"] - 1].sum() < 0.8 * 20
    assert eigenvalues[: counts["variance"]].sum() >= 0.8 * 20


@pytest.mark.parametrize("asked", [0, 54, 1000])
def test_components_stop_at_the_rank(asked, caplog):
    random = np.random.default_rng(0)
    histograms = np.hstack([random.dirichlet(np.ones(bins), 200) for bins in (10, 18, 26)])
    rows = examples(histograms.astype(np.float32), np.arange(200) % 2)
    with caplog.at_level(logging.WARNING):
        learner = fit(rows, scaling="standard", pca={"components": asked}, classifier="qda")
    assert len(learner.transform.pca.axes) == 51
    assert ("allow 51 components" in caplog.text) == bool(asked)


def test_more_components_than_memory_holds_are_refused_with_the_limit(monkeypatch):
    monkeypatch.setattr(pca, "MAX_VALUES", 100)
    with pytest.raises(TrainingError, match="components to a count from 1 to 8"):
        fit(two_classes(), pca={"components": 0})


@pytest.mark.parametrize(("subset", "label"), [("bona_fide", 0), ("attack", 1)])
def test_pca_can_learn_one_class_while_the_classifier_learns_both(subset, label):
    rows = two_classes()
    learner = fit(rows, scaling="none", pca={"components": 3, "fit_on": subset})
    expected = rows.inputs["face"][rows.labels == label].mean(axis=0)
    np.testing.assert_allclose(learner.transform.pca.mean, expected, atol=1e-6)
    assert learner.classifier.estimator.shape_fit_ == (len(rows), 3)


@pytest.mark.parametrize("source", ["components", "features"])
def test_the_lda_value_is_fishers_and_comes_last(source):
    rows = two_classes(gap=0.7)
    values = rows.inputs["face"].astype(float)
    transform = fit(rows, scaling="none", pca={"components": 4}, lda=source).transform
    reduced = transform.apply(values)
    basis = reduced[:, :4] if source == "components" else values
    fisher = LinearDiscriminantAnalysis().fit_transform(basis, rows.labels)[:, 0]
    assert reduced.shape[1] == 5
    np.testing.assert_allclose(abs(reduced[:, 4]), abs(fisher), atol=1e-5)
    assert reduced[rows.labels == 1, 4].mean() > 0


def test_the_dct_changes_scores_only_with_its_logarithm():
    crops = (correlated(60, 64) * 10 + 70).clip(0, 255).astype(np.uint8).reshape(-1, 8, 8)

    def scores(values):
        train = examples(values[:40], np.arange(40) % 2)
        return exported(fit(train, scaling="none", pca={"components": 5}))(values[40:])

    dct, log_dct = (
        np.stack([dct_coefficients(c, log=log) for c in crops]) for log in (False, True)
    )
    np.testing.assert_allclose(scores(dct), scores(crops), atol=1e-3)
    assert abs(scores(log_dct) - scores(crops)).max() > 0.02
