"""An observation as a cache entry."""

import functools
import os
from collections.abc import Mapping
from dataclasses import astuple
from importlib.metadata import version
from pathlib import Path

import numpy as np

from facevet.cache import cache_key
from facevet.checking.observing import OBSERVATION_VERSION, Observation
from facevet.faces.quality import Quality
from facevet.files import sha256_of
from facevet.inputs.spec import InputSpec
from facevet.media.sampling import Sampling
from facevet.types import Box, Face

_PIXEL_MAKERS = ("facevet", "av", "pillow")
_CROP = "crop:"


def observation_key(
    sha256: str, specs: Mapping[str, InputSpec], sampling: Sampling, face: Face | None
) -> str:
    """Everything that the crops depend on. Methods that differ only in features share it."""
    return cache_key(
        sha256,
        {name: spec.model_dump(exclude={"feature"}) for name, spec in specs.items()},
        sampling.model_dump(),
        face and astuple(face),
        _software(os.environ.get("FACEVET_FACE_DETECTOR")),
    )


def to_arrays(observation: Observation) -> dict[str, np.ndarray]:
    facts = (observation.indices, observation.times, observation.boxes, observation.qualities)
    frames = [
        [index, time, *box, *quality] for index, time, box, quality in zip(*facts, strict=True)
    ]
    return {
        "sampled": np.array(observation.sampled),
        "frames": np.array(frames, dtype=np.float64),
        **{_CROP + name: crops for name, crops in observation.crops.items()},
    }


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Observation:
    frames = arrays["frames"].tolist()
    return Observation(
        sampled=int(arrays["sampled"]),
        indices=tuple(int(frame[0]) for frame in frames),
        times=tuple(frame[1] for frame in frames),
        boxes=tuple(Box(*map(int, frame[2:6])) for frame in frames),
        qualities=tuple(Quality(*frame[6:]) for frame in frames),
        crops={
            name.removeprefix(_CROP): crops
            for name, crops in arrays.items()
            if name.startswith(_CROP)
        },
    )


@functools.cache
def _software(detector: str | None) -> tuple[object, ...]:
    import cv2

    weights = sha256_of(Path(detector)) if detector and Path(detector).is_file() else detector
    return OBSERVATION_VERSION, weights, cv2.__version__, *map(version, _PIXEL_MAKERS)
