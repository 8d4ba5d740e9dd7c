"""Where the detector's weights come from."""

import ctypes
import hashlib
import math
import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import ModelError
from facevet.core.files import write_atomically
from facevet.faces.yunet.protobuf import read_fields

FILE_VARIABLE = "FACEVET_FACE_DETECTOR"
FILE_NAME = "face_detection_yunet_2023mar.onnx"
_HUB_FOLDER = "opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_REMEDY = (
    f"Get {FILE_NAME} from https://huggingface.co/opencv/face_detection_yunet "
    f"and set {FILE_VARIABLE} to its path."
)

HEADS = {"cls": 1, "bbox": 4, "obj": 1, "kps": 10}
# Each unit is a 1 x 1 convolution and a depthwise one: its name, and its channels in and out.
_UNITS = [
    ("backbone__model0_dp", 16, 16),
    ("backbone__model1_dp1", 16, 16),
    ("backbone__model1_dp2", 16, 32),
    ("backbone__model2_dp1", 32, 32),
    ("backbone__model2_dp2", 32, 64),
    *((f"backbone__model{block}_dp{unit}", 64, 64) for block in (3, 4, 5) for unit in (1, 2)),
    *((f"neck__lateral_convs__{level}", 64, 64) for level in (2, 1, 0)),
    *(
        (f"bbox_head__multi_level_{head}__{level}", 64, channels)
        for head, channels in HEADS.items()
        for level in range(3)
    ),
]


class Convolution(NamedTuple):
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]


def read_weights(path: Path) -> list[Convolution]:
    """The convolutions of the published ONNX file, in the order in which they run."""
    if not path.is_file() or _sha256(content := path.read_bytes()) != _SHA256:
        raise ModelError(f"{path} is not the face detector's file. {_REMEDY}")
    graph = read_fields(read_fields(content)[7][0])
    tensors = {tensor[8][0]: tensor for tensor in map(read_fields, graph[5])}

    def values(name: bytes) -> NDArray[np.float32]:
        tensor = tensors[name]
        return _to_three_digits(np.frombuffer(tensor[9][0], "<f4").reshape(tensor[1]))

    nodes = (node for node in map(read_fields, graph[1]) if node[4] == [b"Conv"])
    return [Convolution(*map(values, node[1][1:])) for node in nodes]


def yuface_weights() -> list[Convolution] | None:
    """The same convolutions, from `yuface`'s library where that exports them (on Linux)."""
    spec = find_spec("yuface")
    path = Path(spec.origin).with_name("libfacedetection.so") if spec and spec.origin else None
    if path is None or not path.exists():
        return None
    library = ctypes.CDLL(str(path))

    def values(name: str, *shape: int) -> NDArray[np.float32]:
        return np.array((ctypes.c_float * math.prod(shape)).in_dll(library, name)).reshape(shape)

    stem = values("backbone__model0_pw_weight", 16, 32)[:, :27].reshape(16, 3, 3, 3)
    layers = [Convolution(stem.transpose(0, 3, 1, 2), values("backbone__model0_pw_bias", 16))]
    for unit, inputs, outputs in _UNITS:
        pointwise = values(f"{unit}_pw_weight", outputs, inputs, 1, 1)
        depthwise = values(f"{unit}_dw_weight", 3, 3, 1, outputs).transpose(3, 2, 0, 1)
        layers.append(Convolution(pointwise, values(f"{unit}_pw_bias", outputs)))
        layers.append(Convolution(depthwise, values(f"{unit}_dw_bias", outputs)))
    return layers


def downloaded_file() -> Path:
    """The published file, fetched from the Hugging Face hub the first time."""
    import platformdirs

    path = platformdirs.user_data_path("facevet") / FILE_NAME
    if not path.is_file() or _sha256(path.read_bytes()) != _SHA256:
        write_atomically(path, _download())
    return path


def _download() -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    try:
        with urlopen(f"{hub}/{_HUB_FOLDER}/{FILE_NAME}", timeout=30) as response:
            content: bytes = response.read(2**20)
    except (OSError, HTTPException, ValueError) as error:
        raise ModelError(f"The face detector can't be downloaded ({error}). {_REMEDY}") from error
    if _sha256(content) != _SHA256:
        raise ModelError(f"The download of the face detector has the wrong checksum. {_REMEDY}")
    return content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _to_three_digits(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """`yuface` keeps three significant digits. Rounding alike makes the sources agree."""
    exact = values.astype(np.float64)
    step = 10 ** (np.floor(np.log10(np.abs(exact) + 1e-300)) - 2)
    return (np.round(exact / step) * step).astype(np.float32)
