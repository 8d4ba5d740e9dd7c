"""Choosing a subset of the features."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from facevet.core.errors import TrainingError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.datasets.cache import Cache, cache_key
from facevet.learning.classical.blocks import TOO_FEW_GROUPS, Floats, Indices, Labelled, Numbers
from facevet.learning.classical.classifier import Classifier
from facevet.learning.classical.settings import ClassicalSettings, SelectionSettings

MAX_FEATURES = 2000
_DEFAULT_JUDGES = {"halves": ("svm",), "random": ("svm-linear", "svm")}

Judge = Callable[[Sequence[int]], float]


class Record(NamedTuple):
    """A subset that beat all before it."""

    merit: float
    columns: tuple[int, ...]


@dataclass(frozen=True)
class Selection:
    columns: Indices
    records: tuple[Record, ...] = ()
    """The last five record holders, the winner last."""

    def apply(self, features: Numbers) -> Numbers:
        return features.take(self.columns, axis=1)


def select(
    train: Labelled, validation: Labelled | None, settings: ClassicalSettings, seed: int
) -> Selection:
    """Without validation rows, a fifth of the training groups stands in for them."""
    width, strategy = train.table.width, settings.selection.strategy
    if width > MAX_FEATURES:
        raise TrainingError(
            f"Selection takes at most {MAX_FEATURES:,} features, and these are {width:,}. "
            "Set learner.selection.strategy=none and reduce them with learner.pca.components."
        )
    if strategy == "correlation":
        return Selection(uncorrelated(train.table.read(), settings.selection.correlation))
    if validation is None:
        folds = train.folds(5, seed)
        if not folds:
            raise TrainingError(
                f"Selection by {strategy} {TOO_FEW_GROUPS}. "
                "Add data, or set learner.selection.strategy to correlation or none."
            )
        train, validation = max(folds, key=lambda fold: np.ptp(fold[1].labels))
    records = _last_records(train, validation, settings, seed)
    if not records:
        raise TrainingError(
            "No feature got any validation row right. Set learner.selection.strategy=none."
        )
    return Selection(np.array(sorted(records[-1].columns)), tuple(records))


def _last_records(
    train: Labelled, validation: Labelled, settings: ClassicalSettings, seed: int
) -> list[Record]:
    """Cached, as the search takes thousands of fits and is the same for every final classifier."""
    selection, width = settings.selection, train.table.width
    parts = [(rows.table.read(), rows.labels) for rows in (train, validation)]
    key = cache_key(
        [version(name) for name in ("facevet", "scikit-learn")],
        [hashlib.sha256(values.tobytes()).hexdigest() for part in parts for values in part],
        settings.model_dump(mode="json", include={"selection", "balanced"}),
        [settings.parameters.get(name) for name in _judge_names(selection)],
        seed,
    )
    if (stored := Cache().get(key)) is not None:
        found = json.loads(stored["records"].item())
        return [Record(merit, tuple(columns)) for merit, columns in found]
    judge = _judge(train, validation, settings, seed)
    if selection.strategy == "halves":
        records = by_halves(judge, width)[-5:]
    else:
        records = by_random_subsets(judge, width, selection, seed)[-5:]
    Cache().put(key, {"records": np.array(json.dumps(records))})
    return records


def _judge_names(selection: SelectionSettings) -> Sequence[str]:
    return selection.judges or _DEFAULT_JUDGES[selection.strategy]


def uncorrelated(features: Floats, limit: float) -> Indices:
    """The columns whose absolute correlation with every earlier column is under `limit`."""
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.abs(np.atleast_2d(np.corrcoef(features, rowvar=False)))
    return np.flatnonzero(~np.tril(correlations.round(12) >= limit, -1).any(axis=1))


def by_halves(judge: Judge, width: int) -> list[Record]:
    """Add to the first half what helps of the second; then add to those what helps of the first."""
    first, second = tuple(range(width // 2)), range(width // 2, width)
    kept = _grow(judge, first, second)[-1].columns[len(first) :]
    return [record for record in _grow(judge, kept, first) if record.columns]


def _grow(judge: Judge, start: tuple[int, ...], candidates: Iterable[int]) -> list[Record]:
    records = [Record(judge(start) if start else 0.0, start)]
    for column in track(candidates, "Selecting features"):
        columns = (*records[-1].columns, column)
        if (merit := judge(columns)) > records[-1].merit:
            records.append(Record(merit, columns))
    return records


def by_random_subsets(
    judge: Judge, width: int, settings: SelectionSettings, seed: int
) -> list[Record]:
    random = np.random.default_rng(seed)
    largest = min(settings.largest or width, width)
    drawn = (
        tuple(sorted(random.choice(width, size, replace=False).tolist()))
        for size in range(min(settings.smallest, largest), largest + 1, settings.step)
        for _ in range(settings.draws)
    )
    subsets = list(dict.fromkeys(drawn))
    merits = track(map_threads(judge, subsets), "Selecting features", len(subsets))
    records: list[Record] = []
    for columns, merit in zip(subsets, merits, strict=True):
        if not records or merit > records[-1].merit:
            records.append(Record(merit, columns))
    return records


def _judge(train: Labelled, validation: Labelled, settings: ClassicalSettings, seed: int) -> Judge:
    selection = settings.selection
    judges = [settings.changed(classifier=name) for name in _judge_names(selection)]
    training_weight = selection.training_weight if selection.strategy == "random" else 0
    features = train.table.read()
    parts = [
        (training_weight, features, train.labels),
        (1 - training_weight, validation.table.read(), validation.labels),
    ]

    def merit(columns: Sequence[int]) -> float:
        total = 0.0
        for judge in judges:
            classifier = Classifier(judge, seed).fit(features[:, columns], train.labels)
            for weight, rows, labels in parts:
                if weight:
                    total += weight * np.mean(classifier.predict(rows[:, columns]) == labels)
        return float(total / len(judges))

    return merit
