"""Any data set as a manifest, with frames, crops and annotations on request."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from facevet.core.errors import DataError, MediaError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.core.types import Pixels, Sample
from facevet.datasets import manifest_row, read_dataset
from facevet.datasets.manifests import as_annotated
from facevet.media.opening import open_clip
from facevet.pipeline.card import InputSpec
from facevet.pipeline.stream import FaceStream
from facevet.tables import write_rows

_SKIPPED = "skipped.csv"
_Row = Mapping[str, object]


@dataclass(frozen=True)
class Pictures:
    """What to export beside the manifest. Annotations describe frames, so they bring them along."""

    frames: bool = False
    crop: InputSpec | None = None
    annotations: bool = False
    every: int = 1

    @property
    def needs_frames(self) -> bool:
        return self.frames or self.annotations


def export_dataset(data: Path, out: Path, pictures: Pictures | None = None) -> dict[Path, int]:
    """Write `out/manifest.csv`, or `out` if that ends in .csv, and the pictures beside it.

    Returns the number of rows in each table that was written.
    """
    pictures = pictures or Pictures()
    manifest = out if out.suffix.lower() == ".csv" else out / "manifest.csv"
    folder = manifest.parent
    _check_destination(data, manifest, pictures)
    samples = _named_from(folder, read_dataset(data))
    tables: dict[str, list[_Row]] = {manifest.name: list(map(_row, samples))}
    folder.mkdir(parents=True, exist_ok=True)
    # Nothing appears under its own name until all is written, so an interrupted run can be redone.
    with TemporaryDirectory(prefix=".export-", dir=folder) as temporary:
        staging = Path(temporary)

        def save(number: int) -> list[tuple[str, _Row]]:
            return list(_save_pictures(samples[number], number, staging, pictures))

        numbers = range(len(samples) if _picture_names(pictures) else 0)
        for saved in track(map_threads(save, numbers), "Exporting", len(numbers)):
            for name, row in saved:
                tables.setdefault(name, []).append(row)
        for name, rows in tables.items():
            write_rows(staging / name, rows)
        for written in staging.iterdir():
            written.rename(folder / written.name)
    return {folder / name: len(rows) for name, rows in tables.items()}


def _check_destination(data: Path, manifest: Path, pictures: Pictures) -> None:
    folder, names = manifest.parent, _picture_names(pictures)
    if manifest.name in names:
        raise DataError(f"The export needs the name {manifest.name} itself. Give --out a folder.")
    if names and folder.resolve().is_relative_to(data.resolve()):
        raise DataError(f"Pictures in {folder} would join the data. Choose an --out outside it.")
    for path in (manifest, *(folder / name for name in names)):
        if os.path.lexists(path):
            raise DataError(f"{path} exists already. Remove it, or choose another --out.")


def _picture_names(pictures: Pictures) -> list[str]:
    names = [
        *(("frames", "frames.csv") if pictures.needs_frames else ()),
        *(("crops", "crops.csv") if pictures.crop else ()),
        *(("annotations.csv",) if pictures.annotations else ()),
    ]
    return names and [*names, _SKIPPED]


def _named_from(folder: Path, samples: Iterable[Sample]) -> list[Sample]:
    @cache
    def way_to(parent: Path) -> Path:
        with suppress(ValueError):  # Windows has no relative path to another drive.
            return Path(os.path.relpath(parent.resolve(), folder.resolve()))
        return parent.resolve()

    return [
        replace(sample, name=(way_to(sample.path.parent) / sample.path.name).as_posix())
        for sample in samples
    ]


def _row(sample: Sample) -> dict[str, str]:
    """The layout keeps a research data set's own protocols working on its manifest."""
    return manifest_row(sample) | ({"layout": sample.layout} if sample.layout else {})


def _save_pictures(
    sample: Sample, number: int, folder: Path, wanted: Pictures
) -> Iterator[tuple[str, _Row]]:
    """Write below `folder`, and give each new row with its table. A photo is not copied."""
    # Names repeat within data sets, and a manifest's may lead outside any folder.
    stem = f"{number:06}_{sample.path.stem[:50]}".encode(errors="replace").decode()
    stream = FaceStream(sample.face or "largest", [wanted.crop] if wanted.crop else [])
    try:
        with open_clip(sample.path) as clip:
            for frame in clip.frames(range(0, len(clip.times), wanted.every)):
                still, name = sample, f"{stem}.png"
                if clip.is_video:
                    still = replace(sample, recording=sample.recording or stem)
                    name = f"{stem}/{frame.index:06}.png"
                if wanted.needs_frames:
                    if clip.is_video:
                        still = _save(still, folder, f"frames/{name}", frame.pixels)
                    yield "frames.csv", _row(still)
                if not (wanted.crop or wanted.annotations):
                    continue
                seen = next(iter(stream.see(frame)), None)
                if seen is None:
                    yield _SKIPPED, {"path": sample.name, "frame": frame.index, "reason": "no_face"}
                if seen and wanted.annotations:
                    yield "annotations.csv", as_annotated(_row(replace(still, face=seen.face)))
                if seen and wanted.crop:
                    crop = _save(still, folder, f"crops/{name}", seen.crop(wanted.crop))
                    yield "crops.csv", _row(replace(crop, face=None))
    except (MediaError, DataError) as error:
        yield _SKIPPED, {"path": sample.name, "reason": str(error)}


def _save(sample: Sample, folder: Path, name: str, pixels: Pixels) -> Sample:
    """PNG, as compression artefacts are part of what a model judges."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(folder / name, compress_level=1)
    return replace(sample, name=name)
