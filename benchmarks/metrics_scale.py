"""How time and peak memory grow with the size of an evaluation.

    python benchmarks/metrics_scale.py [--model liveness] [--photos 800] [--rows 600000]

Each job runs in a fresh process, at a tenth of its size and at its full size. Times leave out the
imports. Photos are distinct 640 x 480 JPEGs and the cache starts empty. The reference reads the
same score file with the csv module and computes only the AUC and the ROC with scikit-learn.
"""

import argparse
import csv
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

Job = Callable[[Path, str], Callable[[], object]]


def write_photos(folder: Path, count: int) -> Path:
    from PIL import Image
    from skimage import data

    random = np.random.default_rng(count)
    photo = np.array(Image.fromarray(data.astronaut()[:300, 50:450]).resize((640, 480)))
    for number in range(count):
        path = folder / ("bona_fide", "attack")[number % 2] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo[-16:, :16] = random.integers(256, size=(16, 16, 3))
        Image.fromarray(photo).save(path, quality=90)
    return folder


def write_scores(path: Path, count: int) -> Path:
    """As large data sets are: 60 rows a person, and three attack types."""
    random = np.random.default_rng(count)
    kinds = random.integers(4, size=count)
    scores = 1 / (1 + np.exp(random.normal(np.where(kinds, -2, 2), 1.5)))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "label", "attack_type", "subject", "score"])
        for row, (kind, score) in enumerate(zip(kinds.tolist(), scores.tolist(), strict=True)):
            label, attack_type = (
                "attack" if kind else "bona_fide",
                ("", "print", "screen", "mask")[kind],
            )
            writer.writerow([f"{row // 60}/{row}.jpg", label, attack_type, row // 60, score])
    return path


def with_model(data: Path, model: str) -> Callable[[], object]:
    from facevet.evaluation import evaluate

    return lambda: evaluate(model, data, data.with_suffix(".out"))


def with_scores(scores: Path, _: str) -> Callable[[], object]:
    from facevet.evaluation import evaluate_scores
    from facevet.report.evaluation import write_report

    return lambda: write_report(evaluate_scores(scores, scores.with_suffix(".out")))


def with_reference(scores: Path, _: str) -> Callable[[], object]:
    from sklearn.metrics import roc_auc_score, roc_curve

    def run() -> object:
        with scores.open(newline="") as file:
            rows = [(row["label"] == "attack", float(row["score"])) for row in csv.DictReader(file)]
        labels, values = np.array(rows).T
        return roc_auc_score(labels, values), roc_curve(labels, values)

    return run


def measured(job: Job, data: Path, model: str) -> tuple[float, float]:
    os.environ["FACEVET_CACHE"] = str(data.with_suffix(".cache"))
    run = job(data, model)
    start = time.perf_counter()
    run()
    seconds = time.perf_counter() - start
    # Linux's own high-water mark: ru_maxrss would carry over the parent's.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, int(status["VmHWM"].split()[0]) / 1024


def in_fresh_process(job: Job, data: Path, model: str) -> tuple[float, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, job, data, model).result()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--model", default="liveness")
    parser.add_argument("--photos", type=int, default=800)
    parser.add_argument("--rows", type=int, default=600_000)
    options = parser.parse_args()
    print("| Job | Samples | Seconds | Time ratio | Peak MB | Memory ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        photos = {
            n: write_photos(folder / f"photos{n}", n)
            for n in (options.photos // 10, options.photos)
        }
        files = {
            n: write_scores(folder / f"rows{n}.csv", n) for n in (options.rows // 10, options.rows)
        }
        for name, job, inputs in (
            (f"Photos to scores and figures, `{Path(options.model).name}`", with_model, photos),
            ("Score file to figures, intervals and report", with_scores, files),
            ("Reference: csv and scikit-learn, AUC and ROC only", with_reference, files),
        ):
            small, large = (in_fresh_process(job, data, options.model) for data in inputs.values())
            sizes = " and ".join(f"{size:,}" for size in inputs)
            print(
                f"| {name} | {sizes} | {small[0]:.1f} and {large[0]:.1f} "
                f"| {large[0] / small[0]:.1f} "
                f"| {small[1]:.0f} and {large[1]:.0f} | {large[1] / small[1]:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
