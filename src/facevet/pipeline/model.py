"""Running a model file.

A graph has one input for each of its card's `inputs`, batch first, and the output `score` (N),
from 0 to 1, higher meaning attack. It may also give `embedding` (N x D), from which the
initialisers `head.weight` (D x 1) and `head.bias` (1) make the score's logit, and `attention`
(N x blocks x tokens x tokens), averaged over heads.
"""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self, get_args

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from facevet.core.errors import ModelError
from facevet.core.types import Task
from facevet.pipeline.card import CARD_KEY, parse_card

BUNDLED = Path(__file__).parent.parent / "bundled"
# TF32 would round scores more coarsely than the CPU does.
_GPU_PROVIDERS = {"CUDAExecutionProvider": {"use_tf32": "0"}, "MIGraphXExecutionProvider": {}}
_REMEDY = "Use a file written by `facevet train`, `adapt` or `calibrate`."


def model_path(model: str | Path) -> Path:
    """A task's name stands for its bundled model."""
    return BUNDLED / f"{model}.onnx" if model in get_args(Task) else Path(model)


def _open_session(
    content: bytes, options: onnxruntime.SessionOptions
) -> onnxruntime.InferenceSession:
    """On a GPU if a build of ONNX Runtime for one is installed and it starts, else on the CPU."""
    # ONNX Runtime's own fallback would print to standard output, amid the JSON.
    start = partial(onnxruntime.InferenceSession, content, options, enable_fallback=False)
    for provider in _GPU_PROVIDERS.items():
        if provider[0] in onnxruntime.get_available_providers():
            with suppress(Exception):
                return start(providers=[provider, "CPUExecutionProvider"])
    return start(providers=["CPUExecutionProvider"])


class Model:
    """A loaded model file. Safe to share between threads."""

    def __init__(self, content: bytes, origin: str = "The model", threads: int = 0) -> None:
        self.origin = origin
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            with ThreadPoolExecutor(1) as beside:
                digest = beside.submit(hashlib.sha256, content)
                self._session = _open_session(content, options)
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
            raise ModelError(f"{self.origin} failed to run ({error}). {_REMEDY}") from error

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
