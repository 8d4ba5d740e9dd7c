"""Time each feature kernel beside its reference, on one thread, and print a Markdown table.

    python benchmarks/feature_kernels.py [FOLDER_OF_FACE_CROPS]

Without a folder it uses scikit-image's astronaut. It needs the `dev` extra, and exits with 1 if a
kernel misses its target. The references are those that the tests compare values with.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1]))

from facevet.features.cooccurrence import residual_cooccurrence
from facevet.features.gabor import gabor_maps
from facevet.features.lbp import SCALES, lbp_codes, lbp_histograms
from facevet.features.texture import glcm_statistics
from facevet.media.images import read_image
from facevet.pipeline.crops import resize
from tests.features import references

Kernel = Callable[[np.ndarray], object]

ROUNDS = 15
TIMED_FACES = 4
# Name, reference, target, size, whether grey, our function, theirs.
KERNELS: list[tuple[str, str, int, int, bool, Kernel, Kernel]] = [
    ("Three LBP scales", "scikit-image", 10, 64, True, lbp_histograms, references.lbp_histograms),
    (
        "Gabor bank",
        "144 calls of OpenCV's `filter2D`",
        *(3, 200, True, gabor_maps),
        lambda grey: references.gabor_maps(grey.astype(np.float32)),
    ),
    (
        "Grey co-occurrence statistics",
        "scikit-image",
        *(3, 200, True, glcm_statistics, references.glcm_statistics),
    ),
    (
        "Residual co-occurrence",
        "vectorised NumPy",
        *(3, 128, False, residual_cooccurrence, references.residual_cooccurrence),
    ),
]


def read_faces(arguments: list[str]) -> list[np.ndarray]:
    if not arguments:
        return [skimage.data.astronaut()[40:200, 145:305]]
    return [read_image(path) for path in sorted(Path(arguments[0]).glob("*.jpg"))]


def crop(face: np.ndarray, size: int, grey: bool) -> np.ndarray:
    return resize(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY) if grey else face, size, "bilinear")


def milliseconds(kernel: Kernel, crops: list[np.ndarray]) -> float:
    """CPU time a crop, over at least 20 ms."""
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < 0.02:
        for each in crops:
            kernel(each)
        calls += len(crops)
    return 1000 * spent / calls


def differing_lbp_codes(faces: list[np.ndarray]) -> str:
    differing = untied = total = 0
    for grey in (crop(face, 64, grey=True) for face in faces):
        for scale in SCALES:
            differs = lbp_codes(grey, *scale) != references.lbp_codes(grey, *scale)
            differing += differs.sum()
            untied += (differs & ~references.lbp_ties(grey, *scale)).sum()
            total += differs.size
    return (
        f"LBP codes that differ from scikit-image's: {differing:,} of {total:,} "
        f"({differing / total:.4%}), {untied} of them without a tie."
    )


def main() -> int:
    faces = read_faces(sys.argv[1:])
    missed = False
    print("| Kernel | Reference | Reference, ms | facevet, ms | Times faster | Target |")
    print("|---|---|---:|---:|---:|---:|")
    for name, reference, target, size, grey, *pair in KERNELS:
        crops = [crop(face, size, grey) for face in faces[:TIMED_FACES]]
        # The two take turns, so that a busy moment slows both. The first round compiles.
        rounds = [[milliseconds(kernel, crops) for kernel in pair] for _ in range(ROUNDS + 1)]
        ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
        missed |= theirs / ours < target
        print(
            f"| {name}, {size} x {size} | {reference} | {theirs:.3g} | {ours:.3g} "
            f"| {theirs / ours:.1f} | {target} |"
        )
    print(f"\n{differing_lbp_codes(faces)}")
    return int(missed)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        sys.exit(main())
