"""Feature tables with a known signal, and learners fitted on them."""

from pathlib import Path

import numpy as np
import onnxruntime

from facevet.learning.classical.learner import ClassicalLearner
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.contract import Examples, Run
from facevet.pipeline.card import InputSpec

SPEC = InputSpec(crop="box", size=8, colour="grey", resize="bilinear")
SMALL = {"forest": {"n_estimators": 20}, "xgboost": {"n_estimators": 40}, "mlp": {"max_iter": 60}}


def examples(values, labels, groups=None):
    labels = np.asarray(labels, dtype=np.int64)
    groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
    sizes = np.full((len(labels), 2), 80)
    return Examples({"face": values}, labels, groups, np.full(len(labels), ""), sizes)


def two_classes(rows=120, width=12, seed=0, gap=2.0, labels=None):
    """Only the first three columns differ between the classes. Ten rows make a group."""
    labels = np.arange(rows) % 2 if labels is None else labels
    values = np.random.default_rng(seed).normal(size=(rows, width))
    values[:, :3] += gap * labels[:, np.newaxis]
    return examples(values.astype(np.float32), labels, np.arange(rows) // 10)


def settings_of(**settings):
    return ClassicalSettings.model_validate({"parameters": SMALL} | settings)


def fit(train, validation=None, **settings):
    run = Run({"face": SPEC}, 42, "cpu", Path("unused"), "", {}, crops=None)
    learner = ClassicalLearner(settings_of(**settings), run)
    learner.fit(train, validation)
    return learner


def exported(learner):
    """A function from rows to the ONNX graph's scores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(learner.to_onnx().SerializeToString(), options)
    return lambda values: session.run(["score"], {"face": values})[0]
