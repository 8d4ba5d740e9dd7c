"""A model's figures beside its peer's, on the same files, with 95% intervals.

    python benchmarks/accuracy.py MODEL WEIGHTS DATA... [--split test] [--most N]

MODEL is `liveness`, `deepfake` or a file. WEIGHTS is the peer's folder (see peer.py and meso.py).
"""

from collections.abc import Sequence

import degrading
import numpy as np
from versus import Contest, contest_parser, peer_verdict

from facevet.evaluation.figures import figures_of
from facevet.evaluation.scoring import ScoredSample, score_samples


def row(name: str, scored: Sequence[ScoredSample]) -> str:
    figures = figures_of(scored)
    cells = [name]
    for key, style in ("auc", ".3f"), ("hter", ".1%"), ("apcer_pooled", ".1%"), ("bpcer", ".1%"):
        cell = "" if figures[key] is None else f"{figures[key]:{style}}"
        if interval := figures["intervals"].get(key):
            cell += f" ({interval[0]:{style}} to {interval[1]:{style}})"
        cells.append(cell)
    flagged = [one.verdict == "attack" for one in scored if one.sample.label == "bona_fide"]
    undetermined = [one.verdict == "undetermined" for one in scored]
    return f"| {' | '.join(cells)} | {np.mean(flagged):.1%} | {np.mean(undetermined):.1%} |"


def main() -> None:
    parser = contest_parser(__doc__)
    parser.add_argument("--most", type=int)
    options = parser.parse_args()
    contest = Contest(options.model, options.weights)
    samples = degrading.samples_of(options.data, options.split, options.most)
    peer_scores = [contest.peer_score_of_file(sample.path) for sample in samples]
    theirs = [
        ScoredSample(sample, peer_verdict(score), score, "no_face" if score is None else None)
        for sample, score in zip(samples, peer_scores, strict=True)
    ]
    attacks = sum(sample.label == "attack" for sample in samples)
    print(f"{attacks} attacks and {len(samples) - attacks} real samples\n")
    print("| Model | AUC | HTER | APCER | BPCER | False positives | Undetermined |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    print(row("facevet", list(score_samples(contest.model, samples))))
    print(row("Peer", theirs))


if __name__ == "__main__":
    main()
