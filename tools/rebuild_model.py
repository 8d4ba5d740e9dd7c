"""Rebuild a bundled model from the public data that docs/models.md lists.

    python tools/rebuild_model.py liveness|deepfake DOWNLOADS WORK

It gathers the files into WORK, lists each source in a manifest, and runs `facevet train` there.
"""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from PIL import Image

from facevet.audit import group_copies
from facevet.core.types import Sample, Task
from facevet.datasets import manifest_row, read_dataset
from facevet.faces.detection import detect_faces
from facevet.faces.tones import apparent_tone
from facevet.media.images import read_image
from facevet.pipeline.model import model_path
from facevet.protocols import group_ids
from facevet.tables import write_table

Row = dict[str, object]

COLUMNS = ["path", "label", "attack_type", "subject", "recording", "split", "weight"]
# Later SDFVD clips are kept for judging, and clip 10 shows a child.
SDFVD_CLIPS = set(range(1, 36)) - {10}
# Each task sees more of the tones that it would otherwise stop more often.
TONE_WEIGHTS = {
    "liveness": {"light": 1.6, "medium": 0.8, "brown": 0.8, "dark": 0.8},
    "deepfake": {"light": 0.45, "medium": 0.45, "brown": 1.8, "dark": 1.8},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=get_args(Task))
    parser.add_argument("downloads", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--gather-only", action="store_true")
    options = parser.parse_args()
    manifests = gather(options.task, options.downloads, options.work)
    if not options.gather_only:
        built = f"{options.task}.onnx"
        train = [sys.executable, "-m", "facevet", "train", options.task, *manifests, "--out", built]
        subprocess.run([*train, "--overwrite"], cwd=options.work, check=True)
        shutil.copyfile(options.work / built, model_path(options.task))


def gather(task: Task, downloads: Path, work: Path) -> list[str]:
    """Copy the task's files into `work`, and name the manifests written there."""
    sources = {"wild": wild, "portraits": portraits, "sdfvd": sdfvd}
    if task == "liveness":
        sources |= {"webcam-screens": webcam_screens, "nuaa": nuaa}
        for path in sorted((downloads / "rooms").glob("*.jpg")):
            if re.fullmatch("[0-9a-f]{16}", path.stem):
                shrink(path, work / "rooms" / path.name, 400, quality=80)
    manifests = []
    for name, rows_of in sources.items():
        manifests.append(f"{task}-{name}.csv")
        rows = [{"split": "train"} | row for row in rows_of(task, downloads / name, work / name)]
        for row in rows:
            row["path"] = f"{name}/{row['path']}"
        write_table(work / manifests[-1], COLUMNS, rows)
    return manifests


def wild(task: Task, source: Path, target: Path) -> Iterator[Row]:
    """Every tenth face is held out with its copies, to measure false alarms across skin tones."""
    faces = [Sample(path, "bona_fide") for path in sorted(source.glob("*.jpg"))]
    for face, group in zip(faces, group_ids(group_copies(faces)), strict=True):
        copy(face.path, target / face.path.name)
        row: Row = {"path": face.path.name, "label": "bona_fide", "subject": f"wild-{group}"}
        pixels = read_image(face.path)
        if found := detect_faces(pixels):
            row["weight"] = TONE_WEIGHTS[task][apparent_tone(pixels, found[0].box)]
        yield row | {"split": "train" if group % 10 else "test"}


def portraits(task: Task, source: Path, target: Path) -> Iterator[Row]:
    for path in sorted(source.glob("*_front/[0-9]*.jpg")):
        shrink(path, target / path.name, 600, quality=92)
        weight = {"liveness": 2, "deepfake": 6}[task]
        yield {"path": path.name, "label": "bona_fide", "subject": path.stem[:3], "weight": weight}


def sdfvd(task: Task, source: Path, target: Path) -> Iterator[Row]:
    clips = [one for one in read_dataset(source) if int(one.path.stem.lstrip("vs")) in SDFVD_CLIPS]
    for sample, person in zip(clips, group_ids(clips), strict=True):
        if task == "liveness" and sample.label == "attack":
            continue
        copy(sample.path, target / sample.path.name)
        weight = {"bona_fide": 100, "attack": 80}[sample.label]
        # Those held out set the thresholds.
        split = "validation" if task == "liveness" or person % 3 == 0 else "train"
        yield manifest_row(sample) | {"path": sample.path.name, "split": split, "weight": weight}


def webcam_screens(task: Task, source: Path, target: Path) -> Iterator[Row]:
    for sample in read_dataset(source):
        copy(sample.path, target / sample.name)
        attack_type = "screen" if sample.label == "attack" else ""
        yield {"path": sample.name, "label": sample.label, "attack_type": attack_type, "weight": 3}


def nuaa(task: Task, source: Path, target: Path) -> Iterator[Row]:
    """Its terms keep it out of the weights: a part of its training list sets the thresholds."""
    training_list = [sample for sample in read_dataset(source) if sample.split != "test"]
    for sample in training_list[::6]:
        copy(sample.path, target / sample.name)
        yield manifest_row(sample) | {"split": "validation"}


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def shrink(source: Path, target: Path, side: int, quality: int) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(source) as image:
        image.thumbnail((side, side))
        image.convert("RGB").save(target, quality=quality)


if __name__ == "__main__":
    main()
