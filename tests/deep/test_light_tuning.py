"""A head that starts from a probe, and adapters that are averaged back towards the backbone."""

import numpy as np
import pytest
from scipy.special import logit

from facevet.metrics import auc
from tests.deep.support import as_if_trained, examples, new_learner, run_graph


def test_a_probe_starts_the_head_and_a_rate_of_zero_keeps_it(tmp_path, backbone):
    common = {"backbone": backbone, "head_learning_rate": 0, "learning_rate": 1e-3}
    start = {"head_start": {"rows": 12, "c": 1}}
    short, long, unstarted = (
        new_learner(tmp_path / str(place), **common, **settings)
        for place, settings in enumerate([start | {"epochs": 1}, start | {"epochs": 2}, {}])
    )
    for learner in short, long, unstarted:
        learner.fit(examples(), None)
    unseen = examples(seed=1)
    assert auc(unseen.labels, short.decision_function(unseen.inputs)) > 0.95
    assert short.classifier.head.weight.equal(long.classifier.head.weight)
    assert not unstarted.classifier.head.weight.any()


def test_a_share_of_the_adapters_is_scored_and_exported(tmp_path, backbone):
    inputs = examples().inputs
    shared, halved, whole = (
        as_if_trained(new_learner(tmp_path, backbone=backbone, adapter_share=share))
        for share in (0.5, 1, 1)
    )
    for name, value in halved.classifier.trainable().items():
        value.data *= 0.5 if name.endswith(".b") else 1
    exported = run_graph(shared.to_onnx(), inputs)["score"]
    scores = shared.decision_function(inputs)
    assert scores == pytest.approx(halved.decision_function(inputs), abs=1e-5)
    assert exported == pytest.approx(scores, abs=1e-4)
    assert np.abs(logit(scores) - logit(whole.decision_function(inputs))).max() > 1e-3
