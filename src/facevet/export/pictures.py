"""The frames, faces and crops of one sample."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image

from facevet.errors import DataError, MediaError
from facevet.faces.detection import detect_faces
from facevet.inputs.preparing import cut
from facevet.inputs.spec import InputSpec
from facevet.media.opening import open_clip
from facevet.types import Pixels, Sample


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
