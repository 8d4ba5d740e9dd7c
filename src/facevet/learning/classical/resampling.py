"""Evening out the classes of a training part."""

import numpy as np

from facevet.core.errors import TrainingError
from facevet.learning.classical.blocks import Floats, Indices


def resample(features: Floats, labels: Indices, how: str, seed: int) -> tuple[Floats, Indices]:
    if how == "none":
        return features, labels
    from imblearn.over_sampling import SMOTE
    from imblearn.under_sampling import RandomUnderSampler

    if how == "undersample":
        return RandomUnderSampler(random_state=seed).fit_resample(features, labels)
    neighbours = min(5, int(np.bincount(labels).min()) - 1)
    if not neighbours:
        raise TrainingError(
            "SMOTE needs two faces of each class. Add data, or set learner.resampling=none."
        )
    features, labels = SMOTE(k_neighbors=neighbours, random_state=seed).fit_resample(
        features, labels
    )
    # Graphs store training rows in float32.
    return features.astype(np.float32).astype(np.float64), labels
