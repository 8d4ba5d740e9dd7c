"""Any data set as a manifest, with frames, crops and annotations on request."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from facevet.core.errors import DataError, MediaError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.core.types import Pixels, Sample
from facevet.datasets import manifest_row, read_dataset
from facevet.datasets.manifests import annotated_row, face_cells
from facevet.faces.detection import detect_faces
from facevet.media.opening import open_clip
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import cut
from facevet.tables import write_rows

_Rows = list[dict[str, object]]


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


@dataclass
class Saved:
    """New samples, with paths from the export's folder, and what gave none and why."""

    frames: list[Sample] = field(default_factory=list)
    crops: list[Sample] = field(default_factory=list)
    skipped: list[dict[str, object]] = field(default_factory=list)


def export_dataset(data: Path, out: Path, pictures: Pictures | None = None) -> dict[Path, int]:
    """Write `out/manifest.csv`, or `out` if that ends in .csv, and the pictures beside it.

    Returns the number of rows in each table that was written.
    """
    pictures = pictures or Pictures()
    manifest = out if out.suffix.lower() == ".csv" else out / "manifest.csv"
    folder = manifest.parent
    _check_destination(data, manifest, pictures)
    samples = _named_from(folder, read_dataset(data))
    tables = {manifest.name: _manifest_rows(samples)}
    folder.mkdir(parents=True, exist_ok=True)
    # Nothing appears under its own name until all is written, so an interrupted run can be redone.
    with TemporaryDirectory(prefix=".export-", dir=folder) as temporary:
        staging = Path(temporary)
        if _picture_names(pictures):
            tables |= _picture_tables(samples, staging, pictures)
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
    return names and [*names, "skipped.csv"]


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


def _picture_tables(samples: Sequence[Sample], folder: Path, wanted: Pictures) -> dict[str, _Rows]:
    def save(number: int) -> Saved:
        return save_pictures(samples[number], number, folder, wanted)

    saved = list(track(map_threads(save, range(len(samples))), "Exporting", len(samples)))
    frames = [frame for one in saved for frame in one.frames]
    tables = {
        "frames.csv": _manifest_rows(replace(frame, face=None) for frame in frames),
        "crops.csv": _manifest_rows(crop for one in saved for crop in one.crops),
        "annotations.csv": _annotated_rows(frames) if wanted.annotations else [],
        "skipped.csv": [row for one in saved for row in one.skipped],
    }
    return {name: rows for name, rows in tables.items() if rows}


def _manifest_rows(samples: Iterable[Sample]) -> _Rows:
    return [
        {**_cells(sample), **(face_cells(sample.face) if sample.face else {})} for sample in samples
    ]


def _annotated_rows(samples: Iterable[Sample]) -> _Rows:
    replaced = ("path", "label", "attack_type")
    return [
        annotated_row(sample, sample.face)
        | {column: cell for column, cell in _cells(sample).items() if column not in replaced}
        for sample in samples
        if sample.face
    ]


def _cells(sample: Sample) -> dict[str, str]:
    """The layout keeps a research data set's own protocols working on its manifest."""
    return manifest_row(sample) | ({"layout": sample.layout} if sample.layout else {})


def save_pictures(sample: Sample, number: int, folder: Path, wanted: Pictures) -> Saved:
    """Write below `folder`. A photo is its own frame and is not copied."""
    saved = Saved()
    # Names repeat within data sets, and a manifest's may lead outside any folder.
    stem = f"{number:06}_{sample.path.stem[:50]}".encode(errors="replace").decode()
    try:
        with open_clip(sample.path) as clip:
            for frame in clip.frames(range(0, len(clip.times), wanted.every)):
                name = f"{stem}/{frame.index:06}.png" if clip.is_video else f"{stem}.png"
                still = _with_face(sample, frame.pixels, wanted)
                if clip.is_video:
                    still = replace(still, recording=sample.recording or stem)
                if wanted.needs_frames and clip.is_video:
                    saved.frames.append(_save(still, folder, f"frames/{name}", frame.pixels))
                elif wanted.needs_frames:
                    saved.frames.append(still)
                if still.face and wanted.crop:
                    crop = cut(frame.pixels, still.face, wanted.crop)
                    saved.crops.append(
                        _save(replace(still, face=None), folder, f"crops/{name}", crop)
                    )
                if not still.face and (wanted.crop or wanted.annotations):
                    saved.skipped.append(
                        {"path": sample.name, "frame": frame.index, "reason": "no_face"}
                    )
    except (MediaError, DataError) as error:
        saved.skipped.append({"path": sample.name, "reason": str(error)})
    return saved


def _with_face(sample: Sample, pixels: Pixels, wanted: Pictures) -> Sample:
    if sample.face or not (wanted.crop or wanted.annotations):
        return sample
    return replace(sample, face=next(iter(detect_faces(pixels)), None))


def _save(sample: Sample, folder: Path, name: str, pixels: Pixels) -> Sample:
    """PNG, as compression artefacts are part of what a model judges."""
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(folder / name, compress_level=1)
    return replace(sample, name=name)
