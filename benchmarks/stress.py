"""Both error rates on degraded pictures, beside the peer's.

    python benchmarks/stress.py MODEL WEIGHTS DATA... [--split test] [--most 200]

MODEL is `liveness`, `deepfake` or a file. WEIGHTS is the peer's folder (see peer.py and meso.py).
"""

from collections import defaultdict

import degrading
import numpy as np
from versus import Contest, contest_parser

STRESSES = {
    "None": degrading.unchanged,
    **{f"JPEG {quality}": degrading.jpeg(quality) for quality in (70, 30)},
    **{f"Blur, {share:.0%} of the face": degrading.blur(share) for share in (0.02, 0.04)},
    **{f"Exposure {stops:+} stops": degrading.exposure(stops) for stops in (-2, 1)},
    **{f"Backlight, {2 * stops} stops": degrading.backlight(stops) for stops in (1, 2)},
    "Haze, 60% of the contrast": degrading.haze(0.6),
    **{f"Face of {width} px": degrading.face_width(width) for width in (32, 64)},
    "10% cut by an edge": degrading.cut_by_edge(0.1),
    **{f"Cropped to {width} faces": degrading.cropped(width) for width in (2, 1.6, 1.4, 1.2)},
    "Noise of 20 levels": degrading.noise(20),
}


def main() -> None:
    parser = contest_parser(__doc__)
    parser.add_argument("--most", type=int, default=200)
    options = parser.parse_args()
    contest = Contest(options.model, options.weights)
    samples = degrading.samples_of(options.data, options.split, options.most)
    labels, verdicts = [], defaultdict(list)
    for is_attack, pixels, box in degrading.labelled_frames(samples):
        labels.append(is_attack)
        for name, degrade in STRESSES.items():
            degraded = degrade(pixels, box)
            verdicts[name].append((contest.ours(degraded).verdict, contest.theirs(degraded)))
    attack = np.array(labels)
    print(f"{attack.sum()} attack and {(~attack).sum()} real frames\n")
    print(
        "| Stress | Attacks passed | False positives | Real undetermined "
        "| Peer: attacks passed | Peer: real not passed |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, pairs in verdicts.items():
        ours, theirs = np.array(pairs).T
        errors = (
            ours[attack] == "bona_fide",
            ours[~attack] == "attack",
            ours[~attack] == "undetermined",
            theirs[attack] == "bona_fide",
            theirs[~attack] != "bona_fide",
        )
        print(f"| {name} | {' | '.join(f'{error.mean():.0%}' for error in errors)} |")


if __name__ == "__main__":
    main()
