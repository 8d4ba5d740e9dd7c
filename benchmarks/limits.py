"""Where a model stops being right, with its quality limits off. A recipe's limits come from this.

    python benchmarks/limits.py MODEL DATA... [--split validation] [--most 150]

Each row is one degradation: the median of the quality measure that it moves, and both error rates.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import degrading
import numpy as np

from facevet.faces.detection import detect_faces
from facevet.faces.quality import measure_quality
from facevet.pipeline.crops import prepare
from facevet.pipeline.model import Model

LADDERS = {
    "face_pixels": (degrading.face_width, (64, 48, 40, 32, 24, 16)),
    "brightness": (degrading.exposure, (0, -3, -5, -6, -7, -8)),
    "clipped": (degrading.exposure, (1, 2, 3, 4)),
    "contrast": (degrading.haze, (0.5, 0.3, 0.2, 0.1)),
    "sharpness": (degrading.blur, (0.01, 0.02, 0.03, 0.04, 0.06)),
    "blockiness": (degrading.jpeg, (30, 15, 8, 4)),
    "noise": (degrading.noise, (10, 20, 40, 70)),
    "context": (degrading.cropped, (2, 1.7, 1.5, 1.3, 1.15, 1)),
    "visible": (degrading.cut_by_edge, (0.1, 0.25, 0.4)),
    "colour": (degrading.saturation, (0.5, 0.25, 0.1, 0)),
    "roll_degrees": (degrading.turned, (20, 40, 60)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--split", default="validation")
    parser.add_argument("--most", type=int, default=150)
    options = parser.parse_args()
    model = Model.load(options.model, threads=1)
    samples = degrading.samples_of(options.data, options.split, options.most)
    rows = defaultdict(list)
    for is_attack, pixels, box in degrading.labelled_frames(samples, per_video=2):
        for measure, (degradation, steps) in LADDERS.items():
            for step in steps:
                degraded = degradation(step)(pixels, box)
                for face in detect_faces(degraded)[:1]:
                    score = float(model.run(prepare(degraded, face, model.card.inputs)))
                    value = getattr(measure_quality(degraded, face), measure)
                    rows[measure, step].append((is_attack, value, score))
    print("| Measure | Step | Faces found | Median | Attacks passed | False positives |")
    print("|---|--:|--:|--:|--:|--:|")
    for (measure, step), found in rows.items():
        labels, values, scores = np.array(found).T
        passed = np.mean(scores[labels == 1] < model.card.accept_below)
        flagged = np.mean(scores[labels == 0] >= model.card.reject_from)
        cells = f"{len(found)} | {np.median(values):.3g} | {passed:.0%} | {flagged:.0%}"
        print(f"| {measure} | {step} | {cells} |")


if __name__ == "__main__":
    main()
