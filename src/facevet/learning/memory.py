"""A model's memory: embeddings of some training rows, by which `adapt` keeps what it knew.

It is a compressed NumPy archive, as base64 in the file's metadata.
"""

import base64
import io
import logging
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np
import onnx
from numpy.typing import NDArray

from facevet.core.errors import ModelError
from facevet.core.progress import track
from facevet.core.threads import map_threads
from facevet.learning.contract import Examples
from facevet.learning.model_file import serialise, set_metadata
from facevet.pipeline.card import ModelCard
from facevet.pipeline.model import Model

MEMORY_KEY = "facevet.memory"

_STEPS_A_DEVIATION = 16
"""Rounds by 2% of a dimension's spread, and compresses to about 6 bits a number."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Memory:
    embeddings: NDArray[np.float64]
    labels: NDArray[np.int64]
    attack_types: NDArray[np.str_]


def add_memory(graph: onnx.ModelProto, card: ModelCard, examples: Examples, count: int) -> None:
    """Store in the graph up to `count` rows: half bona fide, and as many of each attack type."""
    model = Model(serialise(graph, card), "The export", threads=1)
    if "embedding" not in model.outputs:
        log.warning("memory: %s gives no embedding, so nothing is remembered.", card.method)
        return
    rows = _stratified(examples, count)
    embeddings = _embed_rows(model, examples, rows)
    memory = Memory(embeddings, examples.labels[rows], examples.attack_types[rows])
    set_metadata(graph, MEMORY_KEY, encode_memory(memory))


def _embed_rows(model: Model, examples: Examples, rows: np.ndarray) -> np.ndarray:
    def embed(row: int) -> np.ndarray:
        inputs = {name: values[[row]][0] for name, values in examples.inputs.items()}
        return model.run(inputs, "embedding")

    return np.array(list(track(map_threads(embed, rows), "Remembering", len(rows))))


def encode_memory(memory: Memory) -> str:
    centre = memory.embeddings.mean(axis=0)
    step = np.maximum(memory.embeddings.std(axis=0), 1e-12) / _STEPS_A_DEVIATION
    codes = ((memory.embeddings - centre) / step).round().clip(-127, 127).astype(np.int8)
    archive = io.BytesIO()
    np.savez_compressed(
        archive,
        codes=codes,
        centre=centre,
        step=step,
        labels=memory.labels,
        attack_types=memory.attack_types,
    )
    return base64.b64encode(archive.getvalue()).decode()


def read_memory(model: Model) -> Memory | None:
    if MEMORY_KEY not in model.metadata:
        return None
    try:
        with np.load(io.BytesIO(base64.b64decode(model.metadata[MEMORY_KEY]))) as arrays:
            embeddings = arrays["codes"] * arrays["step"].astype(np.float64) + arrays["centre"]
            return Memory(embeddings, arrays["labels"], arrays["attack_types"])
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(
            f"{model.origin} has a damaged memory. Copy the file again, or train it again."
        ) from error


def _stratified(examples: Examples, count: int) -> NDArray[np.int64]:
    """A kind that runs short leaves its places to the others."""
    generator = np.random.default_rng(0)
    attacks = examples.labels == 1
    types = np.unique(examples.attack_types[attacks])
    kinds = [(~attacks, 1)]
    kinds += [(attacks & (examples.attack_types == name), len(types)) for name in types]
    turns = np.empty(len(examples))
    for members, wait in kinds:
        turns[members] = generator.permutation(members.sum()) * wait
    return np.sort(np.argsort(turns, kind="stable")[:count])
