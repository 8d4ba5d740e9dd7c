"""A classical run's CSV files."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from facevet.core.types import Label
from facevet.learning.classical.blocks import Floats, Indices
from facevet.learning.classical.fitting import Contender, Fitted
from facevet.learning.classical.pca import Pca
from facevet.learning.classical.search import best_trial
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.contract import Examples
from facevet.metrics import auc, error_rates
from facevet.tables import write_rows, write_table

_LABELS = get_args(Label)


def write_fit(
    folder: Path, fitted: Fitted, parts: Mapping[str, Examples], names: Sequence[str]
) -> None:
    """The summary, and what selection and PCA found."""
    facts: dict[str, Any] = {}
    for part, examples in parts.items():
        for label, name in enumerate(_LABELS):
            facts[f"{part}_{name}_faces"] = np.sum(examples.labels == label)
        facts[f"{part}_groups"] = len(np.unique(examples.groups))
    facts |= {"features": len(names), "scaling": fitted.settings.chosen_scaling}
    if selection := fitted.transform.selection:
        facts["selected_features"] = len(selection.columns)
        chosen = [{"index": column, "feature": names[column]} for column in selection.columns]
        write_rows(folder / "selected_features.csv", chosen)
        records = [
            {"merit": merit, "size": len(columns), "features": " ".join(names[c] for c in columns)}
            for merit, columns in selection.records
        ]
        write_rows(folder / "selection_records.csv", records)
    if pca := fitted.transform.pca:
        facts["components"] = len(pca.axes)
        facts["variance_kept"] = pca.cumulative_variance[len(pca.axes) - 1]
        facts |= cut_offs(pca, fitted.settings)
        kept, shares = len(pca.axes), pca.cumulative_variance
        components = [
            {"component": n, "eigenvalue": value, "cumulative_variance": share, "kept": n <= kept}
            for n, (value, share) in enumerate(zip(pca.eigenvalues, shares, strict=True), 1)
        ]
        write_rows(folder / "components.csv", components)
    facts |= {"lda": fitted.settings.lda, "classifier": fitted.classifier.name}
    facts |= fitted.classifier.parameters | {"converged": fitted.classifier.converged}
    write_rows(folder / "summary.csv", [{"fact": k, "value": str(v)} for k, v in facts.items()])


def cut_offs(pca: Pca, settings: ClassicalSettings) -> dict[str, int]:
    """Those that the components found can tell. Kaiser's needs standardised features."""
    counts, share = {}, settings.pca.variance
    if pca.cumulative_variance[-1] >= share - 1e-9:
        counts["variance_count"] = pca.count_reaching(share)
    is_whole = pca.eigenvalues[-1] <= 1 or np.isclose(pca.cumulative_variance[-1], 1)
    if settings.chosen_scaling == "standard" and is_whole:
        counts["kaiser_count"] = pca.kaiser_count
    return counts


def write_contenders(folder: Path, contenders: Sequence[Contender]) -> None:
    rows = [
        {
            "classifier": contender.fitted.classifier.name,
            "features": "selected" if contender.fitted.transform.selection else "all",
            "part": part,
            **_figures(labels, scores),
            "converged": contender.fitted.classifier.converged,
        }
        for contender in contenders
        for part, (labels, scores) in contender.results.items()
    ]
    write_rows(folder / "classifiers.csv", rows)
    rows = [
        {
            "classifier": contender.name,
            "phase": trial.phase,
            "balanced_accuracy": trial.balanced_accuracy,
            "converged": trial.balanced_accuracy is not None,
            "best": trial is best_trial(contender.fitted.trials, contender.fitted.settings),
            **{name: str(value) for name, value in trial.parameters.items()},
        }
        for contender in contenders
        for trial in contender.fitted.trials
    ]
    write_rows(folder / "search.csv", rows)


def confusion(labels: Indices, scores: Floats) -> Indices:
    return confusion_matrix(labels, scores >= 0.5, labels=[0, 1])


def _figures(labels: Indices, scores: Floats) -> dict[str, Any]:
    rates, counts = error_rates(labels, scores), confusion(labels, scores)
    figures = {
        "faces": len(labels),
        "auc": auc(labels, scores),
        "balanced_accuracy": 1 - rates.hter,
        "accuracy": np.trace(counts) / len(labels),
        "majority_accuracy": counts.sum(axis=1).max() / len(labels),
        "apcer_pooled": rates.apcer,
        "bpcer": rates.bpcer,
        "hter": rates.hter,
    }
    for (truth, called), count in np.ndenumerate(counts):
        figures[f"{_LABELS[truth]}_called_{_LABELS[called]}"] = count
    by_class = precision_recall_fscore_support(
        labels, scores >= 0.5, labels=[0, 1], zero_division=np.nan
    )
    for measure, values in zip(("precision", "recall", "f1"), by_class, strict=False):
        figures |= {f"{name}_{measure}": v for name, v in zip(_LABELS, values, strict=True)}
    return figures


def write_features(
    folder: Path, parts: Mapping[str, Examples], input_name: str, names: Sequence[str]
) -> None:
    def rows() -> Iterator[dict[str, Any]]:
        for part, examples in parts.items():
            for row, values in enumerate(examples.inputs[input_name]):
                yield {
                    "path": None if examples.names is None else examples.names[row],
                    "time": None if examples.times is None else examples.times[row],
                    "split": part,
                    "group": examples.groups[row],
                    "label": _LABELS[examples.labels[row]],
                    **dict(zip(names, values.ravel(), strict=True)),
                }

    columns = ["path", "time", "split", "group", "label", *names]
    write_table(folder / "features.csv", columns, rows())
