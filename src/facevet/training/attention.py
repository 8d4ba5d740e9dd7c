"""A ViT's attention on one face of each class, among its pictures."""

from pathlib import Path

import numpy as np
from PIL import Image

from facevet.explaining.attention import attention_maps
from facevet.learning.contract import Examples
from facevet.learning.figures import CLASS_NAMES
from facevet.pipeline.model import Model


def write_attention(folder: Path, model: Model, examples: Examples) -> None:
    """From the final file, so that the maps are those which a report would show."""
    for label, name in enumerate(CLASS_NAMES):
        for row in np.flatnonzero(examples.labels == label)[:1]:
            inputs = {key: values[[row]][0] for key, values in examples.inputs.items()}
            if maps := attention_maps(model, inputs):
                sheet = maps.sheet(f"{name.capitalize()}, score {model.score(inputs):.2f}")
                Image.fromarray(sheet).save(folder / f"attention-{name.replace(' ', '-')}.png")
