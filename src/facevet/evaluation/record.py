"""`run.json`: the thresholds behind a score file, and what is needed to repeat its run."""

import hashlib
import json
import platform
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Literal, Self

from pydantic import Field

from facevet.core.files import sha256_of
from facevet.core.schema import Strict
from facevet.core.types import Sample, Verdict
from facevet.evaluation.scoring import ScoredSample
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model

RUN_FILE = "run.json"
_LIBRARIES = ("facevet", "numpy", "onnxruntime", "pillow", "av")


class Band(Strict):
    """A model's two thresholds."""

    accept_below: float
    reject_from: float

    @classmethod
    def at(cls, threshold: float) -> Self:
        return cls(accept_below=threshold, reject_from=threshold)

    @classmethod
    def of(cls, card: ModelCard) -> Self:
        return cls(accept_below=card.accept_below, reject_from=card.reject_from)

    def verdict(self, score: float | None) -> Verdict:
        if score is None or self.accept_below <= score < self.reject_from:
            return "undetermined"
        return "bona_fide" if score < self.accept_below else "attack"


class ModelRecord(Strict):
    origin: str
    sha256: str
    card: ModelCard


class DataRecord(Strict):
    name: str
    folder: str
    """What its rows' paths start from."""
    samples: int
    sha256: str
    """Of its rows' paths, labels and file contents, in order."""


class FileRecord(Strict):
    path: str
    sha256: str


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version(), **libraries}


class RunRecord(Strict):
    format: Literal["facevet-run-1"]
    thresholds: Band | None = None
    """Unknown for a score file that brought its own verdicts."""
    model: ModelRecord | None = None
    data: tuple[DataRecord, ...] = ()
    score_file: FileRecord | None = None
    """The file that `--scores` named."""
    notes: tuple[str, ...] = ()
    outputs: str | None = None
    """The folder of the method's own pictures and tables."""
    versions: dict[str, str] = Field(default_factory=_versions)
    written: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each score file that the run wrote."""

    @classmethod
    def of(cls, model: Model, notes: Iterable[str] = (), outputs: Path | None = None) -> Self:
        return cls(
            format="facevet-run-1",
            thresholds=Band.of(model.card),
            model=ModelRecord(origin=model.origin, sha256=model.sha256, card=model.card),
            notes=tuple(notes),
            outputs=str(outputs.absolute()) if outputs and outputs.is_dir() else None,
        )

    @classmethod
    def in_folder(cls, folder: Path) -> Self | None:
        """None where `run.json` is absent or another program's."""
        path = folder / RUN_FILE
        try:
            return cls.model_validate(json.loads(path.read_bytes())) if path.is_file() else None
        except (ValueError, RecursionError):
            return None

    def wrote(self, path: Path) -> bool:
        """Whether the file is still as this run wrote it."""
        return path.is_file() and self.written.get(path.name) == sha256_of(path)


def describe_data(scored: Sequence[ScoredSample]) -> tuple[DataRecord, ...]:
    digests: defaultdict[str, hashlib._Hash] = defaultdict(hashlib.sha256)
    folders: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for result in scored:
        sample = result.sample
        digests[sample.source].update(ascii((sample.name, sample.label, result.sha256)).encode())
        folders[sample.source][_start_of(sample)] += 1
    return tuple(
        DataRecord(
            name=name,
            folder=max(filter(None, counts), key=counts.__getitem__, default=""),
            samples=counts.total(),
            sha256=digests[name].hexdigest(),
        )
        for name, counts in folders.items()
    )


def _start_of(sample: Sample) -> str:
    """The folder that gives the sample's path when its name is added, or nothing."""
    whole, name = sample.path.absolute().as_posix(), Path(sample.name).as_posix()
    return whole.removesuffix(f"/{name}") if whole.endswith(f"/{name}") else ""
