"""Running a model file.

A graph has one input for each of its card's `inputs`, batch first, and the output `score` (N),
from 0 to 1, higher meaning attack. It may also give `embedding` (N x D), from which the
initialisers `head.weight` (D x 1) and `head.bias` (1) make the score's logit, and `attention`
(N x blocks x tokens x tokens), averaged over heads.
"""

import hashlib
import logging
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Self, get_args

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from facevet.core.errors import ModelError
from facevet.core.protobuf import read_fields
from facevet.core.tasks import Task
from facevet.core.threads import usable_cores
from facevet.pipeline.card import CARD_KEY, parse_card

BUNDLED = Path(__file__).parent.parent / "bundled"
# TF32 would round scores more coarsely than the CPU does.
_GPU_PROVIDERS = {"CUDAExecutionProvider": {"use_tf32": "0"}, "MIGraphXExecutionProvider": {}}
_REMEDY = "Use a file written by `facevet train`, `import`, `adapt` or `calibrate`."
_CPU_REMEDY = "Set FACEVET_DEVICE=cpu to leave the GPU alone."
# Every way from a model to a tensor, by the field numbers of onnx.proto.
_PARTS = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 10: "tensor", 6: "graph", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_EXTERNAL_DATA = 13

log = logging.getLogger(__name__)


def model_path(model: str | Path) -> Path:
    """A task's name stands for its bundled model."""
    return BUNDLED / f"{model}.onnx" if model in get_args(Task) else Path(model)


def names_external_data(content: bytes) -> bool:
    """ONNX Runtime would read such a tensor from a file in the working folder."""
    parts = [("model", memoryview(content))]
    while parts:
        kind, part = parts.pop()
        # External data needs this key. It spares reading a forest's node number by number.
        if kind == "node" and b"location" not in part.tobytes():
            continue
        fields = read_fields(part)
        if kind == "tensor" and _EXTERNAL_DATA in fields:
            return True
        parts += [(inner, one) for number, inner in _PARTS[kind].items() for one in fields[number]]
    return False


def _gpu_for(content: bytes) -> str | None:
    """The provider of an installed GPU build of ONNX Runtime, unless the CPU is to run this."""
    device = os.environ.get("FACEVET_DEVICE") or "auto"
    if device not in ("auto", "cpu"):
        raise ModelError(f"FACEVET_DEVICE must be auto or cpu, not {device[:40]!r}.")
    gpu = next(
        (one for one in onnxruntime.get_available_providers() if one in _GPU_PROVIDERS), None
    )
    # CUDA lacks our int8 product, so each layer would be copied to the CPU and back.
    return gpu if gpu and device == "auto" and b"MatMulIntegerToFloat" not in content else None


def open_session(content: bytes, origin: str, threads: int) -> onnxruntime.InferenceSession:
    if names_external_data(content):
        raise ModelError(f"{origin} names external data, but a model must be one file. {_REMEDY}")
    options = onnxruntime.SessionOptions()
    # Its own default is the machine's cores, whatever the container's quota.
    options.intra_op_num_threads = threads or usable_cores()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")
    # ONNX Runtime's own fallback would print to standard output, amid the JSON.
    start = partial(onnxruntime.InferenceSession, content, options, enable_fallback=False)
    if not (gpu := _gpu_for(content)):
        return start(providers=["CPUExecutionProvider"])
    try:
        session = start(providers=[(gpu, _GPU_PROVIDERS[gpu]), "CPUExecutionProvider"])
        cause = "its libraries did not load"
    except Exception as error:
        session, cause = start(providers=["CPUExecutionProvider"]), str(error)
    if gpu not in session.get_providers():
        log.warning("%s runs on the CPU, as %s failed (%s). %s", origin, gpu, cause, _CPU_REMEDY)
    return session


class Model:
    """A loaded model file. Safe to share between threads."""

    def __init__(self, content: bytes, origin: str = "The model", threads: int = 0) -> None:
        self.origin = origin
        try:
            with ThreadPoolExecutor(1) as beside:
                digest = beside.submit(hashlib.sha256, content)
                self._session = open_session(content, origin, threads)
        except ModelError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"{origin} is damaged or is not an ONNX file. {_REMEDY}") from error
        self.sha256 = digest.result().hexdigest()
        self.metadata: Mapping[str, str] = self._session.get_modelmeta().custom_metadata_map
        if CARD_KEY not in self.metadata:
            raise ModelError(f"{origin} is an ONNX file without a facevet card. {_REMEDY}")
        self.card = parse_card(self.metadata[CARD_KEY], origin)
        self.outputs = frozenset(output.name for output in self._session.get_outputs())
        if not self._fits_card():
            raise ModelError(f"{origin} has a graph that does not match its card. {_REMEDY}")
        for spec in self.card.inputs.values():
            if feature := spec.feature:
                # Not at the top: a model starts loading while OpenCV is still being imported.
                from facevet.features.registry import check_feature

                check_feature(feature.name, feature.version, spec.crop_shape, feature.parameters)

    def _fits_card(self) -> bool:
        shapes = {given.name: given.shape[1:] for given in self._session.get_inputs()}
        if shapes.keys() != self.card.inputs.keys() or "score" not in self.outputs:
            return False
        return all(
            not isinstance(taken, int) or taken == cut
            for name, spec in self.card.inputs.items()
            if spec.feature is None
            for taken, cut in zip(shapes[name], spec.crop_shape, strict=False)
        )

    @classmethod
    def load(cls, model: str | Path, threads: int = 0) -> Self:
        """Open a model file, or the bundled `liveness` or `deepfake`."""
        path = model_path(model)
        if not path.is_file():
            raise ModelError(f"{path} is not a file. {_REMEDY}")
        return cls(path.read_bytes(), str(path), threads)

    def run(self, inputs: Mapping[str, np.ndarray], output: str = "score") -> np.ndarray:
        """One output for one face, both without a batch axis.

        Faces go in one at a time: dynamic int8 would make a score depend on its batch.
        """
        batch = {name: np.asarray(inputs[name])[np.newaxis] for name in self.card.inputs}
        try:
            return self._session.run([output], batch)[0][0]
        except Exception as error:
            remedy = _CPU_REMEDY if self._session.get_providers()[0] in _GPU_PROVIDERS else _REMEDY
            raise ModelError(f"{self.origin} failed to run ({error}). {remedy}") from error

    def score(self, inputs: Mapping[str, np.ndarray]) -> float:
        """The score of one face."""
        value = np.asarray(self.run(inputs))
        # Float32 sums of probabilities may overshoot a little.
        if value.size != 1 or value.dtype.kind != "f" or not -1e-3 <= value.item() <= 1 + 1e-3:
            raise ModelError(f"{self.origin} gave a score that is not from 0 to 1. {_REMEDY}")
        return min(max(value.item(), 0.0), 1.0)

    def scores(self, inputs: Mapping[str, np.ndarray]) -> NDArray[np.float64]:
        """The score of each row of a batch."""
        rows = zip(*inputs.values(), strict=True)
        return np.array([self.score(dict(zip(inputs, row, strict=True))) for row in rows])
