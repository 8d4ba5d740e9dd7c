"""Tree ensembles."""

from typing import Any

from scipy.stats import randint
from sklearn.ensemble import RandomForestClassifier

from facevet.learning.classical.classifiers.kind import (
    Kind,
    Scoring,
    attack_probability,
    inline_probability,
)
from facevet.learning.classical.graph import OPSETS, Value


def _xgboost(**parameters: Any) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(**{"n_estimators": 5000, "learning_rate": 0.1} | parameters)


def _export_xgboost(booster: Any, features: Value) -> Value:
    from onnxmltools import convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    types = [("features", FloatTensorType([None, booster.n_features_in_]))]
    model = convert_xgboost(booster, initial_types=types, target_opset=OPSETS[""])
    return inline_probability(model, features)


FOREST = Kind(
    RandomForestClassifier,
    search_space={
        "n_estimators": randint(50, 701),
        "max_depth": [None, 5, 10, 15, 20, 30],
        "max_features": ["sqrt", "log2", 0.3, 0.5, 0.7],
        "criterion": ["gini", "entropy"],
    },
)
XGBOOST = Kind(_xgboost, Scoring(attack_probability, _export_xgboost))
