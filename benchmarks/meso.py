"""The face-swap peer: Meso4 (Afchar et al. 2018), run from its published Keras weights.

WEIGHTS is a folder with Meso4_DF.h5, from github.com/DariusAf/MesoNet.
"""

from pathlib import Path

import cv2
import h5py
import numpy as np
import torch
from torch.nn import functional

from facevet.faces.detection import detect_faces
from facevet.pipeline.card import InputSpec
from facevet.pipeline.crops import cut

_CROP = InputSpec(crop="square", scale=1.3, size=256, colour="rgb", resize="bilinear")
_POOLS = 2, 2, 2, 4


class Meso:
    """Pictures are BGR. A higher score means a swap; None means no face."""

    def __init__(self, weights: Path) -> None:
        with h5py.File(weights / "Meso4_DF.h5") as file:
            layers = (file[name] for name in file.attrs["layer_names"])
            self._layers = [
                [torch.from_numpy(layer[name][()]) for name in layer.attrs["weight_names"]]
                for layer in layers
                if len(layer.attrs["weight_names"])
            ]

    def score(self, bgr: np.ndarray) -> float | None:
        pixels = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
        if not (faces := detect_faces(pixels)):
            return None
        maps = torch.tensor(cut(pixels, faces[0], _CROP)).permute(2, 0, 1)[None] / 255
        layers = iter(self._layers)
        for pool in _POOLS:
            (kernel, bias), (gain, shift, mean, variance) = next(layers), next(layers)
            maps = functional.conv2d(maps, kernel.permute(3, 2, 0, 1), bias, padding="same").relu()
            maps = functional.batch_norm(maps, mean, variance, gain, shift, eps=1e-3)
            maps = functional.max_pool2d(maps, pool)
        (first, first_bias), (last, last_bias) = layers
        hidden = functional.leaky_relu(maps.permute(0, 2, 3, 1).flatten() @ first + first_bias, 0.1)
        return 1 - torch.sigmoid(hidden @ last + last_bias).item()
