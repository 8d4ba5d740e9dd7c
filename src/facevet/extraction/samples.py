"""One sample's faces and model inputs."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from facevet.cache import Cache, cache_key
from facevet.checking.observing import Observation, observe
from facevet.errors import MediaError
from facevet.extraction.stored import from_arrays, observation_key, to_arrays
from facevet.files import sha256_of
from facevet.inputs.preparing import featurise
from facevet.inputs.spec import InputSpec
from facevet.media.sampling import Sampling
from facevet.parallel import Mapper, map_threads
from facevet.progress import track
from facevet.types import Sample


@dataclass(frozen=True)
class Extracted:
    sample: Sample
    sha256: str = ""
    observation: Observation | None = None
    """Without its crops. An unreadable file has none."""
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """A row for each frame that has the face."""
    error: str | None = None

    @property
    def reason(self) -> str | None:
        """Why there are no inputs, if there are none."""
        return "unreadable" if self.observation is None else self.observation.reason


def extract(
    samples: Sequence[Sample],
    specs: Mapping[str, InputSpec],
    sampling: Sampling,
    features: bool = True,
    mapper: Mapper = map_threads,
) -> Iterable[Extracted]:
    """Every sample, in order. Only a few are in memory at a time."""
    one = functools.partial(extract_sample, specs=specs, sampling=sampling, features=features)
    return track(mapper(one, samples), "Extracting", len(samples))


def extract_sample(
    sample: Sample, specs: Mapping[str, InputSpec], sampling: Sampling, features: bool = True
) -> Extracted:
    """The main face as `check --face largest` sees it. Without `features` the inputs are crops."""
    cache = Cache()
    try:
        sha256 = content_of(sample)
        key = observation_key(sha256, specs, sampling, sample.face)
        if (stored := cache.get(key)) is not None:
            observation = from_arrays(stored)
        else:
            observation = observe(sample.path, specs, sampling, sample.face)
            cache.put(key, to_arrays(observation))
    except MediaError as error:
        return Extracted(sample, error=str(error))
    inputs = {
        name: _features(crops, specs[name], cache_key(key, name)) if features else crops
        for name, crops in observation.crops.items()
        if len(crops)
    }
    return Extracted(sample, sha256, replace(observation, crops={}), inputs)


def content_of(sample: Sample) -> str:
    """The SHA-256 of a sample's file."""
    try:
        # Opening a named pipe would wait for ever.
        if not sample.path.is_file():
            raise MediaError("it is missing, or is not an ordinary file")
        return sha256_of(sample.path)
    except OSError as error:
        raise MediaError(error.strerror) from error


def _features(crops: np.ndarray, spec: InputSpec, crops_key: str) -> np.ndarray:
    if spec.feature is None:
        return crops
    cache, key = Cache(), cache_key(crops_key, spec.feature.model_dump())
    if (stored := cache.get(key)) is not None:
        return stored["values"]
    values = np.stack([featurise(crop, spec) for crop in crops])
    # Pixels, DCTs and Gabor maps outweigh their crop, and are quick to make from it again.
    if values.nbytes < crops.nbytes:
        cache.put(key, {"values": values})
    return values
