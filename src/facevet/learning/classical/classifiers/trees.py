"""Tree ensembles."""

import json
from typing import Any

import numpy as np
from scipy.special import logit
from scipy.stats import randint
from sklearn.ensemble import RandomForestClassifier

from facevet.core.errors import RecipeError
from facevet.learning.classical.blocks import Floats
from facevet.learning.classical.classifiers.kind import Kind
from facevet.learning.classical.classifiers.margins import from_log_odds
from facevet.learning.graph import Value


def _xgboost(**parameters: Any) -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(**{"n_estimators": 5000, "learning_rate": 0.1} | parameters)


def _xgboost_log_odds(boosted: Any, features: Floats) -> Floats:
    return boosted.predict(features, output_margin=True).astype(np.float64)


def _xgboost_nodes(boosted: Any, features: Value) -> Value:
    """onnxmltools gives no log-odds, and a wrong score where no tree has a split."""
    booster = json.loads(boosted.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    if "trees" not in booster.get("model", {}) or "weight_drop" in booster:
        raise RecipeError("learner.parameters.xgboost.booster: only gbtree can be exported.")
    trees = booster["model"]["trees"]
    left, right, feature, value = (
        np.concatenate([tree[key] for tree in trees])
        for key in ("left_children", "right_children", "split_indices", "split_conditions")
    )
    sizes, is_leaf = [len(tree["left_children"]) for tree in trees], left < 0
    tree_ids = np.repeat(np.arange(len(trees)), sizes)
    node_ids = np.concatenate([np.arange(size) for size in sizes])
    attributes = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": np.where(is_leaf, 0, feature),
        "nodes_values": value,
        "nodes_truenodeids": left.clip(0),
        "nodes_falsenodeids": right.clip(0),
        "target_treeids": tree_ids[is_leaf],
        "target_nodeids": node_ids[is_leaf],
        "target_ids": np.zeros(is_leaf.sum(), int),
        "target_weights": value[is_leaf],
        "base_values": logit(boosted.intercept_),
    }
    lists = {name: values.tolist() for name, values in attributes.items()}
    rounded = features.as_float32()
    return rounded.apply(
        "TreeEnsembleRegressor", domain="ai.onnx.ml", n_targets=1, **lists
    ).as_float64()


FOREST = Kind(
    RandomForestClassifier,
    search_space={
        "n_estimators": randint(50, 701),
        "max_depth": [None, 5, 10, 15, 20, 30],
        "max_features": ["sqrt", "log2", 0.3, 0.5, 0.7],
        "criterion": ["gini", "entropy"],
    },
)
XGBOOST = Kind(_xgboost, from_log_odds(_xgboost_log_odds, _xgboost_nodes))
