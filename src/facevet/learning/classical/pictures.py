"""A classical run's pictures, whatever its features."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from facevet.learning.classical.blocks import Labelled
from facevet.learning.classical.fitting import Contender, Fitted
from facevet.learning.classical.pca import Pca
from facevet.learning.classical.search import Ablation
from facevet.learning.classical.settings import ClassicalSettings
from facevet.learning.classical.tables import confusion, cut_offs
from facevet.learning.contract import Examples
from facevet.learning.figures import CLASS_COLOURS, CLASS_NAMES, figure
from facevet.metrics import Curve, auc

_CLASSES = [
    (label, {"label": name, "color": colour})
    for label, (name, colour) in enumerate(zip(CLASS_NAMES, CLASS_COLOURS, strict=True))
]
_LDA_NAMES = {"none": "without LDA", "components": "with LDA", "features": "with LDA of features"}


def draw_data(folder: Path, parts: Mapping[str, Examples]) -> None:
    with figure(folder / "data.png", "The data", columns=2, cell=(5, 4)) as (counts, sizes):
        train = parts["train"]
        for label, style in _CLASSES:
            heights = [np.sum(examples.labels == label) for examples in parts.values()]
            places = np.arange(len(parts)) + 0.4 * label - 0.2
            counts.bar_label(counts.bar(places, heights, 0.4, **style))
            widths_and_heights = train.face_sizes[train.labels == label].T
            sizes.scatter(*widths_and_heights, s=12, alpha=0.5, marker="ox"[label], **style)
        counts.set_xticks(range(len(parts)), list(parts))
        counts.set(title="Class counts", ylabel="faces")
        sizes.set(title="Face boxes in training", xlabel="width (pixels)", ylabel="height (pixels)")
        sizes.legend()


def draw_results(folder: Path, contenders: Sequence[Contender]) -> None:
    own = contenders[0]
    title, parts = f"Confusion of {own.name} at 0.5", own.results
    with figure(folder / "confusion.png", title, 1, len(parts), (4, 3.4)) as axes:
        for panel, (part, result) in zip(axes, parts.items(), strict=True):
            counts = confusion(*result)
            panel.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max())
            for (row, column), count in np.ndenumerate(counts):
                panel.text(column, row, count, ha="center", va="center")
            panel.set_xticks([0, 1], CLASS_NAMES)
            panel.set_yticks([0, 1], CLASS_NAMES)
            panel.set(title=part, xlabel="called", ylabel="truth")

    part = [part for part, (labels, _) in parts.items() if np.ptp(labels)][-1]
    with figure(folder / "roc.png", f"ROC on the {part} faces", cell=(8, 4.6)) as (panel,):
        names = list(dict.fromkeys(contender.fitted.classifier.name for contender in contenders))
        for contender in contenders:
            curve, area = Curve.of(*contender.results[part]), auc(*contender.results[part])
            panel.plot(
                curve.bpcer,
                1 - curve.apcer,
                "--" if contender.fitted.transform.selection else "-",
                color=f"C{names.index(contender.fitted.classifier.name)}",
                label=f"{contender.name} (AUC {area:.3f})",
            )
        panel.plot([0, 1], [0, 1], ":", color="grey")
        panel.set(xlabel="bona fide called attack", ylabel="attacks caught")
        panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)


def draw_reduction(folder: Path, fitted: Fitted, train: Labelled) -> None:
    pca = fitted.transform.pca
    if not (pca or fitted.transform.lda):
        return
    reduced = fitted.transform.read(train.table)
    if pca:
        _draw_spectrum(folder, pca, fitted.settings)
    if pca and len(pca.axes) > 1:
        with figure(folder / "components.png", "The first two components") as (panel,):
            for label, style in _CLASSES:
                points = reduced[train.labels == label, :2].T
                panel.scatter(*points, s=12, alpha=0.5, marker="ox"[label], **style)
            panel.set(xlabel="component 1", ylabel="component 2")
            panel.legend()
    if fitted.transform.lda:
        with figure(folder / "lda.png", "LDA values of the training faces") as (panel,):
            edges = np.histogram_bin_edges(reduced[:, -1], 40)
            for label, style in _CLASSES:
                values = reduced[train.labels == label, -1]
                panel.stairs(np.histogram(values, edges)[0], edges, fill=True, alpha=0.6, **style)
            panel.set(xlabel="LDA value", ylabel="faces")
            panel.legend()


def _draw_spectrum(folder: Path, pca: Pca, settings: ClassicalSettings) -> None:
    numbers = np.arange(1, len(pca.eigenvalues) + 1)
    marks = {
        "variance_count": (f"{settings.pca.variance:.0%} of the variance", "C1", "--"),
        "kaiser_count": ("eigenvalues above 1", "C2", ":"),
    }
    title = f"PCA: {len(pca.axes)} components kept"
    with figure(folder / "eigenvalues.png", title, columns=2, cell=(5, 4)) as axes:
        curves = {"eigenvalue": pca.eigenvalues, "cumulative variance": pca.cumulative_variance}
        for panel, (name, values) in zip(axes, curves.items(), strict=True):
            panel.plot(numbers, values, ".-", label=name)
            for key, count in cut_offs(pca, settings).items():
                text, colour, line = marks[key]
                panel.axvline(count, color=colour, linestyle=line, label=f"{text}: {count}")
            panel.set(xlabel="component", ylabel=name)
        axes[1].legend()


def draw_ablation(folder: Path, results: Sequence[Ablation], classifier: str) -> None:
    if not results:
        return
    title = f"Components and the LDA value, with an unsearched {classifier}"
    with figure(folder / "ablation.png", title) as (panel,):
        for lda in dict.fromkeys(result.lda for result in results):
            points = [(r.components, r.balanced_accuracy) for r in results if r.lda == lda]
            style = "o-" if lda == "none" else "s--"
            panel.plot(*np.transpose(points), style, label=_LDA_NAMES[lda])
        panel.set(xlabel="components", ylabel="cross-validated balanced accuracy")
        panel.legend()
