"""Building a model that is too large to ship, from its published backbone and our adapters.

The package holds its last checkpoint, in half precision, and its card.
"""

from pathlib import Path

from facevet.core.errors import ModelError
from facevet.core.files import refuse_to_replace, write_atomically
from facevet.learning.model_file import check_destination, serialise
from facevet.learning.quantising import quantise
from facevet.pipeline.card import ModelCard, parse_card
from facevet.pipeline.model import BUNDLED
from facevet.recipes.checkpoints import restore


def build(
    name: str, out: str | Path, backbone: str | None = None, *, overwrite: bool = False
) -> ModelCard:
    """`backbone` is a folder with a copy of the pretrained weights, which are else downloaded."""
    checkpoints = {path.stem: path for path in BUNDLED.glob("*.safetensors")}
    if name not in checkpoints:
        raise ModelError(f"{name[:40]!r} can't be built. Choose {' or '.join(checkpoints)}.")
    out, card_file = Path(out), checkpoints[name].with_suffix(".json")
    check_destination(out)
    refuse_to_replace(out, overwrite)
    card = parse_card(card_file.read_text(encoding="utf-8"), str(card_file))
    recipe, learner = restore(checkpoints[name], backbone)
    write_atomically(out, serialise(quantise(learner.to_onnx(), recipe.weight_levels), card))
    return card
