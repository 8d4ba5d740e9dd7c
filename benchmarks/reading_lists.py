"""How long a large list takes to become samples, beside the standard library's bare parse of it.

Usage: python benchmarks/reading_lists.py [ROWS]      (default 600,000; also a tenth of that)

The listed files are hard links to a few empty ones in a temporary folder. facevet checks that each
exists, and builds its label, subject and split; the reference only parses the text.
"""

import csv
import json
import logging
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from facevet.datasets import read_dataset

PICTURES_A_PERSON = 60


def build(root: Path, rows: int) -> tuple[Path, Path]:
    """A tree laid out as CelebA-Spoof, with its label file and a manifest of the same pictures."""
    names = []
    for person in range(rows // PICTURES_A_PERSON):
        folder = f"Data/train/{person}/spoof"
        (root / folder).mkdir(parents=True)
        first, *others = (f"{folder}/{number:06}.jpg" for number in range(PICTURES_A_PERSON))
        (root / first).touch()
        for other in others:
            os.link(f"{root}/{first}", f"{root}/{other}")
        names += [first, *others]
    labels, manifest = root / "metas/intra_test/train_label.json", root / "manifest.csv"
    labels.parent.mkdir(parents=True)
    labels.write_text(json.dumps(dict.fromkeys(names, [0] * 40 + [9, 1, 1, 1])))
    lines = (f"{name},attack,phone,{name.split('/')[2]},train\n" for name in names)
    manifest.write_text("path,label,attack_type,subject,split\n" + "".join(lines))
    return labels, manifest


def seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def parse_csv(path: Path) -> object:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def parse_json(path: Path) -> object:
    return json.loads(path.read_bytes())


def main(most: int) -> None:
    print("| List | Rows | facevet, CPU s | Bare parse, CPU s |\n|---|---|---|---|")
    for rows in (most // 10, most):
        with TemporaryDirectory() as folder:
            labels, manifest = build(Path(folder), rows)
            cases = [
                ("CSV manifest", manifest, parse_csv, manifest),
                ("CelebA-Spoof JSON", Path(folder), parse_json, labels),
            ]
            for name, data, parse, text in cases:
                ours, bare = seconds(read_dataset, data), seconds(parse, text)
                print(f"| {name} | {rows:,} | {ours:.1f} | {bare:.1f} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 600_000)
