"""Errors before and after `facevet adapt`, on each camera's later frames and on another camera.

    python benchmarks/adapting.py CAMERA [CAMERA ...] [--model FILE] [--frames 20]

Each CAMERA is a data set of pictures in recording order. The model is adapted to `--frames` of
each class, spread over the first 40%, and tested on up to 150 of the last half. To show what it
forgets, it is also tested on the next CAMERA. Undetermined live faces count as errors.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from facevet.adapting import adapt
from facevet.core.types import Sample
from facevet.datasets import read_dataset
from facevet.evaluation.figures import figures_of
from facevet.evaluation.scoring import score_samples
from facevet.metrics.summary import Summary
from facevet.pipeline.model import Model
from facevet.protocols import thin


def stretch(samples: Sequence[Sample], start: float, end: float, most: int) -> list[Sample]:
    chosen = []
    for label in ("bona_fide", "attack"):
        own = [sample for sample in samples if sample.label == label]
        chosen += thin(own[round(start * len(own)) : round(end * len(own))], most)
    return chosen


def errors(model: str | Path, samples: Sequence[Sample]) -> Summary:
    return figures_of(score_samples(Model.load(model, threads=1), samples))


def change(before: Summary, after: Summary) -> str:
    return " | ".join(
        f"{before[key]:.1%} to {after[key]:.1%}" for key in ("bpcer", "apcer_pooled", "hter")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cameras", nargs="+", type=Path)
    parser.add_argument("--model", default="liveness")
    parser.add_argument("--frames", type=int, default=20)
    options = parser.parse_args()
    names = [camera.resolve().name for camera in options.cameras]
    cameras = [read_dataset(camera) for camera in options.cameras]
    later = [stretch(samples, 0.5, 1, 150) for samples in cameras]
    before = [errors(options.model, samples) for samples in later]

    print("| Adapted to | Head | Seconds | Tested on | Frames | BPCER | APCER | HTER |")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    for number, samples in enumerate(cameras):
        with tempfile.TemporaryDirectory() as temporary:
            data, out = Path(temporary, "camera"), Path(temporary, "adapted.onnx")
            for place, sample in enumerate(stretch(samples, 0, 0.4, options.frames)):
                (data / sample.label).mkdir(parents=True, exist_ok=True)
                shutil.copy(sample.path, data / sample.label / f"{place}{sample.path.suffix}")
            started = time.perf_counter()
            result = adapt(data, out, model=options.model, overwrite=True)
            head = "adapted" if result.adapted else "original"
            start = f"{names[number]} | {head} | {time.perf_counter() - started:.0f}"
            for tested in dict.fromkeys([number, (number + 1) % len(cameras)]):
                rates = change(before[tested], errors(out, later[tested]))
                name = "its later frames" if tested == number else names[tested]
                print(f"| {start} | {name} | {len(later[tested])} | {rates} |")
                start = " | | "


if __name__ == "__main__":
    main()
