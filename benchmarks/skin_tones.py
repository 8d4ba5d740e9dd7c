"""False alarms on real faces by apparent skin tone, beside the peer's.

    python benchmarks/skin_tones.py MODEL WEIGHTS DATA... [--split test]

The groups are computed, not reported by the people shown: see `facevet.faces.tones`.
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
    verdicts = defaultdict(list)
    for _, pixels, box in degrading.labelled_frames(
        [one for one in samples if one.label == "bona_fide"], 1
    ):
        verdicts[apparent_tone(pixels, box)].append(contest.verdicts(pixels))
    print("| Apparent skin tone | Faces | Accused | Not passed | Peer: not passed |")
    print("|---|--:|--:|--:|--:|")
    for group in filter(verdicts.__contains__, LOWEST_DEGREES):
        ours, theirs = np.array(verdicts[group]).T
        errors = ours == "attack", ours != "bona_fide", theirs != "bona_fide"
        print(f"| {group} | {len(ours)} | {' | '.join(map(rate, errors))} |")


if __name__ == "__main__":
    main()
