"""DFDC (Dolhansky et al. 2020): the full release, any of its parts, or the Kaggle sample."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from facevet.core.types import Sample
from facevet.datasets.layouts import VIDEO, Download, Found, Layout, read_json, walk
from facevet.tables import read_table, split_of

_SAMPLE_FOLDER = "train_sample_videos"
_TRAINING_FOLDER = rf"dfdc_train_part_\d+|{_SAMPLE_FOLDER}"
_LABELLED_FOLDER = "validation|test"
_LABELS_START = re.compile(r"filename,label\s+([a-z]{10}|[4-7]\d{3})\.mp4,[01]\b")


class _Entry(BaseModel, defer_build=True):
    label: Literal["REAL", "FAKE"]
    original: str | None = None


def _samples(download: Download) -> Iterator[Sample]:
    training = _training_lists(download.root)
    if training and all(_folder(path) == _SAMPLE_FOLDER for path in training):
        download.source = "dfdc-kaggle-sample"
    elif any(_folder(path) != _SAMPLE_FOLDER for path in training):
        training = [path for path in training if _folder(path) != _SAMPLE_FOLDER]
    for path in training:
        entries = read_json(path, TypeAdapter(dict[str, _Entry]))
        for name, file in _videos(download, path, list(entries)):
            yield download.sample(
                file,
                real=entries[name].label == "REAL",
                recording=(entries[name].original or name).rpartition(".")[0],
                split="train",
                part=_folder(path).removeprefix("dfdc_train_part_"),
            )
    for path in _label_lists(download.root):
        is_real = _read_labels(path)
        for name, file in _videos(download, path, list(is_real)):
            yield download.sample(
                file, real=is_real[name], split=split_of(_folder(path)), part=_folder(path)
            )


def _training_lists(root: Path) -> list[Path]:
    return _lists(root, f"?train/?{_TRAINING_FOLDER}", _TRAINING_FOLDER, r"metadata\.json")


def _label_lists(root: Path) -> list[Path]:
    """Only DFDC's own file names make 1 a fake: in anyone else's labels.csv it is ambiguous."""
    paths = _lists(root, f"?{_LABELLED_FOLDER}", _LABELLED_FOLDER, r"labels\.csv")
    return [path for path in paths if _starts_like_dfdc(path)]


def _lists(root: Path, above: str, folder: str, name: str) -> list[Path]:
    is_the_folder = re.fullmatch(folder, root.resolve().name, re.IGNORECASE)
    pattern = f"?{folder}/{name}" if is_the_folder else f"{above}/{folder}/{name}"
    return [root / found.name for found in walk(root, pattern)]


def _starts_like_dfdc(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(_LABELS_START.match(file.read(200).lstrip()))


def _read_labels(path: Path) -> dict[str, bool]:
    table = read_table(path, ("path", "label"))
    is_real = {}
    for row in table:
        if row["label"] not in ("0", "1"):
            raise table.error(row, "the label is not 0 or 1. Restore the publisher's file.")
        is_real[row["path"]] = row["label"] == "0"
    return is_real


def _videos(download: Download, labels: Path, names: list[str]) -> list[tuple[str, Found]]:
    """The listed videos that are present. The full release itself lacks eight."""
    folder = "".join(f"{part}/" for part in labels.parent.relative_to(download.root).parts)
    present = {
        found("file"): Found(folder + found.name, {})
        for found in walk(labels.parent, f"?videos/(?P<file>.+{VIDEO})")
    }
    videos = [(name, present[name.lower()]) for name in names if name.lower() in present]
    if absent := len(names) - len(videos):
        download.warn(f"{absent:,} of the {len(names):,} videos in {labels} are absent.")
    return videos


def _folder(path: Path) -> str:
    return path.parent.resolve().name.lower()


def _recognises(root: Path) -> bool:
    return bool(_training_lists(root) or _label_lists(root))


LAYOUT = Layout("dfdc", "DFDC", _recognises, _samples)
