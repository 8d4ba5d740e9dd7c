"""False alarms on real faces by apparent skin tone, beside the peer's.

    python benchmarks/skin_tones.py MODEL WEIGHTS DATA... [--split test]

The groups are computed, not reported by the people shown: the individual typology angle
(Chardon et al. 1991) of the cheeks, which lighting moves as well as skin.
"""

import math
from collections import defaultdict

import cv2
import degrading
import numpy as np
from scipy.stats import binomtest
from versus import Contest, contest_parser

from facevet.types import Box, Pixels

GROUPS = {
    "Light (above 41°)": 41,
    "Medium (10° to 41°)": 10,
    "Brown (-30° to 10°)": -30,
    "Dark (below -30°)": -math.inf,
}


def typology_angle(pixels: Pixels, box: Box) -> float:
    x, y = (
        max(round(corner + share * length), 0)
        for corner, share, length in ((box.x, 0.2, box.width), (box.y, 0.48, box.height))
    )
    cheeks = pixels[y : y + max(box.height // 6, 1), x : x + round(box.width * 0.6)]
    lab = cv2.cvtColor(cheeks.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lightness, _, yellowness = np.median(lab, axis=(0, 1))
    return math.degrees(math.atan2(lightness - 50, max(yellowness, 1)))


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
        angle = typology_angle(pixels, box)
        group = next(name for name, least in GROUPS.items() if angle > least)
        verdicts[group].append(contest.verdicts(pixels))
    print("| Apparent skin tone | Faces | Accused | Not passed | Peer: not passed |")
    print("|---|--:|--:|--:|--:|")
    for group in filter(verdicts.__contains__, GROUPS):
        ours, theirs = np.array(verdicts[group]).T
        errors = ours == "attack", ours != "bona_fide", theirs != "bona_fide"
        print(f"| {group} | {len(ours)} | {' | '.join(map(rate, errors))} |")


if __name__ == "__main__":
    main()
