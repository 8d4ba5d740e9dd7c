"""False positives on real faces by apparent skin tone, beside the peer's.

    python benchmarks/skin_tones.py MODEL WEIGHTS DATA... [--split test]

The groups are computed, not reported by the people shown: see `facevet.faces.tones`.
"Stopped by score" leaves out the faces that a quality limit stopped.
"""

from collections import defaultdict

import degrading
import numpy as np
from scipy.stats import binomtest
from versus import Contest, contest_parser

from facevet.faces.tones import LOWEST_DEGREES, apparent_tone


def rate(errors: np.ndarray) -> str:
    low, high = binomtest(int(errors.sum()), len(errors)).proportion_ci(method="wilson")
    return f"{errors.mean():.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    options = contest_parser(__doc__).parse_args()
    contest = Contest(options.model, options.weights)
    samples = degrading.samples_of(options.data, options.split, None)
    errors = defaultdict(list)
    for _, pixels, box in degrading.labelled_frames(
        [one for one in samples if one.label == "bona_fide"], 1
    ):
        ours = contest.ours(pixels).tasks[contest.task]
        errors[apparent_tone(pixels, box)].append(
            (
                ours.verdict == "attack",
                ours.verdict == "attack" or ours.reason == "uncertain",
                ours.verdict != "bona_fide",
                contest.theirs(pixels) != "bona_fide",
            )
        )
    print("| Apparent skin tone | Faces | False positives | Stopped by score | Not passed | Peer |")
    print("|---|--:|--:|--:|--:|--:|")
    for group in filter(errors.__contains__, LOWEST_DEGREES):
        rates = " | ".join(map(rate, np.array(errors[group]).T))
        print(f"| {group} | {len(errors[group])} | {rates} |")


if __name__ == "__main__":
    main()
