"""Show which copies the audit finds and how its search scales, as two Markdown tables.

    python benchmarks/copies.py FOLDER...

The folders hold real JPEG photos. Up to 100 of them are copied in several ways; random crops of
those stand in for a large data set. Decoding is left out of the times: it is once for each file.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facevet.audit.copies import Matcher
from facevet.audit.leaks import Rows, find_leaks
from facevet.core.types import Sample
from facevet.media.likeness import Signature, thumbnail

PHOTOS = 100
SIZES = (1_000, 10_000, 100_000)
COPIES: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    **{f"JPEG quality {quality}": (Image.Image.copy, quality) for quality in (90, 30, 10)},
    "Half size, quality 40": (lambda image: image.reduce(2), 40),
    "Quarter size, quality 75": (lambda image: image.reduce(4), 75),
    "Mirrored": (ImageOps.mirror, 90),
    "Darkened by 30%": (lambda image: image.point(lambda value: 0.7 * value), 90),
    "5% cut from each edge": (lambda image: ImageOps.crop(image, min(image.size) // 20), 90),
}


def print_found(photos: list[Path], folder: Path) -> None:
    print(f"| Change, to {len(photos)} photos | Found as a copy | As a near copy | Missed |")
    print("|---|---:|---:|---:|")
    for name, (change, quality) in COPIES.items():
        copies = [folder / f"{number}.jpg" for number in range(len(photos))]
        for photo, copy in zip(photos, copies, strict=True):
            change(Image.open(photo)).save(copy, quality=quality)
        splits = {"train": photos, "test": copies}
        rows = Rows.read({key: [Sample(p, "attack") for p in part] for key, part in splits.items()})
        found = {leak.kind: len(leak.cases) for leak in find_leaks(rows)}
        counts = found.get("copy", 0), found.get("near_copy", 0)
        print(f"| {name} | {counts[0]} | {counts[1]} | {len(photos) - sum(counts)} |")


def print_times(photos: list[Path]) -> None:
    generator = np.random.default_rng(0)
    small = [np.asarray(Image.open(photo).convert("L").resize((96, 96))) for photo in photos]
    signatures = []
    for number in range(max(SIZES)):
        corners = (*generator.uniform(0, 32, 2), *generator.uniform(64, 96, 2))
        cells = thumbnail(small[number % len(small)], corners)
        signatures.append(Signature(str(number), cells[None], 640, 480))
    print("| Files, half in each split | Search, CPU seconds | Microseconds a file |")
    print("|---:|---:|---:|")
    for size in SIZES:
        samples = [Sample(Path(str(number)), "attack") for number in range(size)]
        splits = {"train": range(size // 2), "test": range(size // 2, size)}
        start = time.process_time()
        list(find_leaks(Rows(samples, signatures[:size], splits, Matcher(signatures[:size]))))
        seconds = time.process_time() - start
        print(f"| {size:,} | {seconds:.2f} | {1e6 * seconds / size:.0f} |")


def main() -> None:
    photos = sorted(path for folder in sys.argv[1:] for path in Path(folder).rglob("*.jpg"))
    if not photos:
        sys.exit(__doc__)
    photos = photos[:: -(-len(photos) // PHOTOS)]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["FACEVET_CACHE"] = folder
        print_found(photos, Path(folder))
    print()
    print_times(photos)


if __name__ == "__main__":
    main()
