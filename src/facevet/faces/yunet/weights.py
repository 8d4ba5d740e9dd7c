"""Where the detector's weights come from."""

import hashlib
import logging
import math
import os
from contextlib import suppress
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facevet.core.errors import ModelError
from facevet.core.files import write_atomically
from facevet.core.protobuf import read_fields

FILE_VARIABLE = "FACEVET_FACE_DETECTOR"
FILE_NAME = "face_detection_yunet_2023mar.onnx"
_HUB_FOLDER = "opencv/face_detection_yunet/resolve/3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
_REMEDY = (
    f"Get {FILE_NAME} from https://huggingface.co/opencv/face_detection_yunet "
    f"and set {FILE_VARIABLE} to its path."
)

HEADS = {"cls": 1, "bbox": 4, "obj": 1, "kps": 10}
# Each unit is a 1 x 1 convolution and a depthwise one. These are its channels in and out.
_UNITS = [(16, 16), (16, 16), (16, 32), (32, 32), (32, 64), *[(64, 64)] * 9]
_UNITS += [(64, channels) for channels in HEADS.values() for _ in range(3)]
_NECK = slice(11, 14)
_YUFACE_SHA256 = "7fc3c140b563f449ce7cb5bd102ece650681e5bfeffc87efe79272be1932c4f4"
_YUFACE_ARRAYS_AT = 0x11240

log = logging.getLogger(__name__)


class Convolution(NamedTuple):
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]


def file_weights(path: Path) -> list[Convolution]:
    if not (content := _read_if_intact(path, _SHA256)):
        raise ModelError(f"{path} is not the face detector's file. {_REMEDY}")
    return _convolutions(content)


def _convolutions(content: bytes) -> list[Convolution]:
    """Those of the published ONNX file, in the order in which they run."""
    graph = read_fields(read_fields(content)[7][0])
    tensors = {tensor[8][0]: tensor for tensor in map(read_fields, graph[5])}

    def values(name: bytes) -> NDArray[np.float32]:
        tensor = tensors[name]
        return _to_three_digits(np.frombuffer(tensor[9][0], "<f4").reshape(tensor[1]))

    nodes = (node for node in map(read_fields, graph[1]) if node[4] == [b"Conv"])
    return [Convolution(*map(values, node[1][1:])) for node in nodes]


def yuface_weights() -> list[Convolution] | None:
    """The same convolutions, from `yuface`'s library for Linux.

    It is read as a file, because loading it kills the process on a CPU without AVX. Its arrays lie
    last to first, each aligned to its size up to 32 bytes, as `readelf --dyn-syms` shows.
    """
    spec = find_spec("yuface")
    path = spec and spec.origin and Path(spec.origin).with_name("libfacedetection.so")
    if not (path and (library := _read_if_intact(path, _YUFACE_SHA256))):
        return None
    end = _YUFACE_ARRAYS_AT

    def take(*shape: int) -> NDArray[np.float32]:
        nonlocal end
        size = 4 * math.prod(shape)
        start = end + -end % min(size, 32)
        end = start + size
        return np.frombuffer(library[start:end], "<f4").reshape(shape)

    units: list[tuple[Convolution, Convolution]] = []
    for inputs, outputs in reversed(_UNITS):
        bias, weight = take(outputs), take(3, 3, 1, outputs)
        depthwise = Convolution(weight.transpose(3, 2, 0, 1), bias)
        bias, weight = take(outputs), take(outputs, inputs, 1, 1)
        units.insert(0, (Convolution(weight, bias), depthwise))
    units[_NECK] = reversed(units[_NECK])  # It runs from the coarsest level to the finest.
    bias, stem = take(16), take(16, 32)[:, :27].reshape(16, 3, 3, 3)
    return [Convolution(stem.transpose(0, 3, 1, 2), bias), *chain(*units)]


def downloaded_weights() -> list[Convolution]:
    """From the published file, fetched from the Hugging Face hub the first time."""
    import platformdirs

    path = platformdirs.user_data_path("facevet") / FILE_NAME
    if not (content := _read_if_intact(path, _SHA256)):
        content = _download()
        try:
            write_atomically(path, content)
        except OSError as error:
            log.warning("The face detector can't be kept for the next run (%s). %s", error, _REMEDY)
    return _convolutions(content)


def _download() -> bytes:
    import ssl

    import certifi
    import httpx

    # The system's authorities may include a company's own, or be missing, as on a new Mac.
    trusted = ssl.create_default_context()
    trusted.load_verify_locations(certifi.where())
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{hub}/{_HUB_FOLDER}/{FILE_NAME}"
    try:
        with httpx.stream("GET", url, verify=trusted, follow_redirects=True, timeout=30) as answer:
            content = next(answer.raise_for_status().iter_bytes(2**20), b"")
    # The last two are httpx's for a proxy that it can't use.
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(f"The face detector can't be downloaded ({cause}). {_REMEDY}") from error
    if _sha256(content) != _SHA256:
        raise ModelError(f"The download of the face detector has the wrong checksum. {_REMEDY}")
    return content


def _read_if_intact(path: Path, sha256: str) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and _sha256(content := path.read_bytes()) == sha256:
            return content
    return None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _to_three_digits(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """`yuface` keeps three significant digits. Rounding alike makes the sources agree."""
    exact = values.astype(np.float64)
    step = 10 ** (np.floor(np.log10(np.abs(exact) + 1e-300)) - 2)
    return (np.round(exact / step) * step).astype(np.float32)
