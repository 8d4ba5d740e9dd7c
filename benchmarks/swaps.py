"""A face-swap model on the development sets, and the thresholds that those sets give it.

    python benchmarks/swaps.py MODEL DEVELOPMENT SDFVD [--settle OUT.onnx]

DEVELOPMENT holds the sets as folders of class folders, and SDFVD is the manifest whose validation
split holds the people left out of training. `--settle` first sets both thresholds by the rates
in the model's recipe, and writes a copy whose card has them and these figures.
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import degrading
import numpy as np
import onnx

from facevet.core.types import Sample
from facevet.datasets.extraction import Extracted, extract
from facevet.evaluation.cards import card_values
from facevet.evaluation.figures import figures_of
from facevet.evaluation.scoring import ScoredSample, frame_scores, judge_sample
from facevet.learning.model_file import serialise
from facevet.metrics import threshold_for_apcer, threshold_for_bpcer
from facevet.pipeline.card import Figures, ModelCard
from facevet.pipeline.model import Model, model_path
from facevet.recipes.schema import Thresholds

Observed = Sequence[tuple[Extracted, np.ndarray]]

LIVE = "Live webcam frames and selfies"
LIVE_FALSE_POSITIVES = 0.005
"""The default check runs this model on every login photo."""


def sets_of(development: Path, sdfvd: Path) -> dict[str, list[Sample]]:
    def read(*data: Path) -> list[Sample]:
        return degrading.samples_of(data, "validation", None)

    cameras = read(*sorted(development.glob("camera-*")), development / "selfies")
    return {
        "UADFV, an unknown tool": read(development / "uadfv"),
        "DFDC crops, unknown tools": read(development / "dfdc-crops"),
        "SDFVD, a known tool on held-out people": read(sdfvd),
        LIVE: [one for one in cameras if one.label == "bona_fide"],
    }


def observe(model: Model, samples: Sequence[Sample]) -> Observed:
    found = extract(samples, model.card.inputs, model.card.sampling)
    return [(replace(one, inputs={}), frame_scores(model, one)) for one in found]


def judged(card: ModelCard, observed: Observed) -> list[ScoredSample]:
    return [judge_sample(card, *one) for one in observed]


def settled(card: ModelCard, sets: Mapping[str, Observed]) -> ModelCard:
    """Each set keeps to the limit on false positives. Swaps are cleared at the recipe's rate in
    the mean over the sets, whose sizes differ."""
    rates = Thresholds.model_validate(card.recipe["thresholds"])
    lowest_fair, swaps, weights = [], [], []
    for name, observed in sets.items():
        scored = [one for one in judged(card, observed) if one.score is not None]
        labels = np.array([one.sample.label == "attack" for one in scored])
        scores = np.array([one.score for one in scored])
        rate = LIVE_FALSE_POSITIVES if name == LIVE else rates.bpcer
        lowest_fair.append(threshold_for_bpcer(labels, scores, rate))
        swaps += scores[labels].tolist()
        weights += [1 / labels.sum() for _ in scores[labels]]
    low = threshold_for_apcer(np.ones(len(swaps), bool), swaps, rates.apcer, weights=weights)
    card = card.model_copy(update={"accept_below": low, "reject_from": max(lowest_fair)})
    method = "development figures: these files chose the recipe and set the thresholds"
    figures = (
        Figures(data=name, method=method, values=card_values(figures_of(judged(card, observed))))
        for name, observed in sets.items()
    )
    return card.model_copy(update={"validation": tuple(figures)})


def row(name: str, scored: Sequence[ScoredSample]) -> str:
    figures = figures_of(scored)
    cells = [name, ""]
    if figures["auc"] is not None:
        cells[1] = "{:.3f} ({:.2f} to {:.2f})".format(figures["auc"], *figures["intervals"]["auc"])
    for label, wrong in ("bona_fide", "attack"), ("attack", "bona_fide"):
        verdicts = np.array([one.verdict for one in scored if one.sample.label == label])
        shares = (f"{np.mean(verdicts == verdict):.1%}" for verdict in (label, wrong))
        cells += [str(len(verdicts)), *shares] if len(verdicts) else [""] * 3
    return f"| {' | '.join(cells)} | {np.mean([one.score is None for one in scored]):.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    for name in "development", "sdfvd", "--settle":
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    model = Model.load(options.model, threads=1)
    sets = sets_of(options.development, options.sdfvd)
    observed = {name: observe(model, samples) for name, samples in sets.items()}
    card = settled(model.card, observed) if options.settle else model.card
    if options.settle:
        options.settle.write_bytes(serialise(onnx.load(model_path(options.model)), card))
    print("| Set | AUC | Real | Passed | False positives | Swaps | Caught | Cleared | Not scored |")
    print("|---|" + "--:|" * 8)
    for name, each in observed.items():
        print(row(name, judged(card, each)))


if __name__ == "__main__":
    main()
