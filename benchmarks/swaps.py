"""A face-swap model on the development sets, and the thresholds that those sets give it.

    python benchmarks/swaps.py MODEL DEVELOPMENT SDFVD [--settle OUT.onnx]

DEVELOPMENT holds the sets as folders of class folders, and SDFVD is the manifest whose validation
split holds the people left out of training. `--settle` first sets the thresholds by the rates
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
from facevet.evaluation.cards import card_values
from facevet.evaluation.figures import figures_of
from facevet.evaluation.scoring import FrameScores, ScoredSample, judge_sample, score_frames
from facevet.learning.model_file import serialise
from facevet.metrics import threshold_for_apcer, threshold_for_bpcer
from facevet.pipeline.card import Figures, ModelCard
from facevet.pipeline.model import Model, model_path
from facevet.recipes.schema import Thresholds

Observed = Sequence[FrameScores]

LIVE = "Live webcam frames and selfies"
LIVE_FALSE_POSITIVES = 0.005
"""The default check runs this model on every login photo, so it has a threshold of its own."""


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


def judged(card: ModelCard, observed: Observed) -> list[ScoredSample]:
    return [judge_sample(card, *one) for one in observed]


def weighted(card: ModelCard, observed: Observed) -> np.ndarray:
    """Rows of labels, scores, and weights that sum to 1 in each class."""
    scored = [one for one in judged(card, observed) if one.score is not None]
    labels = np.array([one.sample.label == "attack" for one in scored], int)
    return np.array([labels, [one.score for one in scored], 1 / np.bincount(labels)[labels]])


def outcomes(card: ModelCard, sets: Mapping[str, Observed]) -> dict[str, list[ScoredSample]]:
    default = {f"{LIVE}, in the default check": judged(card.overruling(), sets[LIVE])}
    return {name: judged(card, observed) for name, observed in sets.items()} | default


def settled(card: ModelCard, sets: Mapping[str, Observed]) -> ModelCard:
    """The recipe's rates hold in the mean over the sets with swaps, whose sizes differ."""
    rates = Thresholds.model_validate(card.recipe["thresholds"])
    labels, scores, weights = np.hstack([weighted(card, sets[n]) for n in sets if n != LIVE])
    live_labels, live_scores, _ = weighted(card, sets[LIVE])
    thresholds = {
        "accept_below": threshold_for_apcer(labels, scores, rates.apcer, weights=weights),
        "reject_from": threshold_for_bpcer(labels, scores, rates.bpcer, weights),
        "overrule_from": threshold_for_bpcer(live_labels, live_scores, LIVE_FALSE_POSITIVES),
    }
    card = replace(card, **thresholds)
    method = "development figures: these files chose the recipe and set the thresholds"
    figures = (
        Figures(data=name, method=method, values=card_values(figures_of(scored)))
        for name, scored in outcomes(card, sets).items()
    )
    return replace(card, validation=tuple(figures))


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
    observed = {
        name: score_frames(model.scores, model.card, samples) for name, samples in sets.items()
    }
    card = settled(model.card, observed) if options.settle else model.card
    if options.settle:
        options.settle.write_bytes(serialise(onnx.load(model_path(options.model)), card))
    print("| Set | AUC | Real | Passed | False positives | Swaps | Caught | Cleared | Not scored |")
    print("|---|" + "--:|" * 8)
    for name, scored in outcomes(card, observed).items():
        print(row(name, scored))


if __name__ == "__main__":
    main()
