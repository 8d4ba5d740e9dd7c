"""How time and memory grow with the job, and how extraction gains from a second worker.

Usage: python benchmarks/scale.py [PHOTOS]      (default 2,000; also a tenth of that)

The photos are 640 x 480 JPEGs of a public-domain portrait, all different. Every measurement runs
in a process of its own with an empty cache, and its clock starts after the imports and after a
few photos have loaded the detector. `reading_lists.py` times the reading of a long data set list.
"""

import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import cv2
import numpy as np
from skimage.data import astronaut

SCORE_ROWS = 600_000
WARM_UP = 40


def write_photos(root: Path, count: int) -> list[str]:
    """The rows of a manifest. Attacks are blurred, which is enough for `lbp` to learn."""
    portrait, rng, rows = astronaut()[..., ::-1], np.random.default_rng(0), []
    for number in range(count):
        pose = cv2.getRotationMatrix2D((225, 120), rng.uniform(-15, 15), rng.uniform(1, 1.6))
        pose[:, 2] += rng.uniform((-60, 30), (260, 220))
        photo = cv2.warpAffine(portrait, pose, (640, 480), borderMode=cv2.BORDER_REFLECT)
        attack = number % 2
        cv2.imwrite(str(root / f"{number}.jpg"), cv2.blur(photo, (5, 5)) if attack else photo)
        rows.append(f"{number}.jpg,{'attack' if attack else 'bona_fide'},{number // 10}\n")
    return rows


def write_manifest(path: Path, rows: list[str]) -> Path:
    path.write_text("path,label,subject\n" + "".join(rows))
    return path


def write_scores(path: Path, count: int) -> Path:
    scores = np.random.default_rng(0).normal(0.3 + 0.4 * (np.arange(count) % 2), 0.15)
    kinds = ("bona_fide,", "attack,print", "bona_fide,", "attack,screen")
    with path.open("w") as file:
        file.write("path,label,attack_type,subject,score\n")
        file.writelines(f"{n}.jpg,{kinds[n % 4]},{n // 60},{one}\n" for n, one in enumerate(scores))
    return path


def training(data: Path, model: Path) -> float:
    from facevet.training import train

    plain = {"learner.search.draws": 0, "learner.outputs.compare": [], "validation.share": 0}
    return timed(partial(train, "lbp", data, model, {"profile": "quick", **plain}, overwrite=True))


def evaluating(model: Path, warm_up: Path, data: Path) -> float:
    from facevet.evaluation import evaluate

    evaluate(model, warm_up, mkdtemp(dir=data.parent))
    return timed(partial(evaluate, model, data, mkdtemp(dir=data.parent)))


def computing_metrics(scores: Path) -> float:
    from facevet.evaluation import evaluate_scores

    return timed(partial(evaluate_scores, scores, mkdtemp(dir=scores.parent)))


def extracting(warm_up: Path, data: Path, on_dask: bool, workers: int) -> float:
    from facevet.core.threads import map_threads
    from facevet.datasets import read_dataset
    from facevet.datasets.extraction import extract
    from facevet.parallel.cluster import open_cluster
    from facevet.recipes.loading import load_recipe

    recipe = load_recipe("lbp")
    with ExitStack() as stack:
        mapper: Any = partial(map_threads, threads=workers)
        if on_dask:
            mapper = stack.enter_context(open_cluster("local", workers)).map

        def run(manifest: Path) -> None:
            list(extract(read_dataset(manifest), recipe.inputs, recipe.sampling, mapper=mapper))

        run(warm_up)
        return timed(partial(run, data))


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measured(root: Path, work: Callable[[], float]) -> tuple[float, float]:
    os.environ["FACEVET_CACHE"] = mkdtemp(dir=root)
    seconds = work()
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def apart(root: Path, work: Callable[..., float], *arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measured, root, partial(work, *arguments)).result()


def main(root: Path, most: int) -> None:
    rows = write_photos(root, WARM_UP + most)
    warm_up = write_manifest(root / "warm-up.csv", rows[:WARM_UP])

    def first(count: int) -> Path:
        return write_manifest(root / f"{count}.csv", rows[WARM_UP : WARM_UP + count])

    model = root / "model.onnx"
    apart(root, training, warm_up, model)
    print("| Job | Smaller | Larger | Ratio | Target |\n|---|---|---|---|---|")
    small, large = (apart(root, evaluating, model, warm_up, first(n)) for n in (most // 10, most))
    job = f"Evaluating {most // 10:,} and {most:,} photos"
    print(f"| {job} | {small[0]:.1f} s | {large[0]:.1f} s | {large[0] / small[0]:.1f} | about 10 |")
    print(
        f"| Their peak memory | {small[1]:.0f} MB | {large[1]:.0f} MB "
        f"| {large[1] / small[1]:.2f} | at most 1.5 |"
    )
    few, many = (
        apart(root, computing_metrics, write_scores(root / f"scores-{count}.csv", count))[0]
        for count in (SCORE_ROWS // 10, SCORE_ROWS)
    )
    job = f"Reading {SCORE_ROWS // 10:,} and {SCORE_ROWS:,} scores, with all metrics and intervals"
    print(f"| {job} | {few:.1f} s | {many:.1f} s | {many / few:.1f} | seconds |")
    print(
        f"\n| Extracting {most // 2:,} photos | One | Two | Gain | Target |\n|---|---|---|---|---|"
    )
    for name, on_dask in (("Threads", False), ("Dask worker processes", True)):
        one, two = (
            apart(root, extracting, warm_up, first(most // 2), on_dask, workers)[0]
            for workers in (1, 2)
        )
        print(
            f"| {name} | {one:.1f} s | {two:.1f} s | {one / two:.2f} | at least 1.7 |", flush=True
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder), int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
