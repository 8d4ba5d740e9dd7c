"""What an adaptation changes in a card. Of the user's data it records only names and counts."""

from collections import Counter
from collections.abc import Sequence

from facevet.adapting.trial import Adaptation
from facevet.evaluation.figures import card_values
from facevet.model.card import DataSource, Figures, ModelCard
from facevet.model.runtime import Model
from facevet.types import Sample

_NOT_ADAPTED = "Not adapted"
_EARLIER = "before adapting: "
_LIMIT = (
    "Adapted to one camera, and perhaps worse on others. Its thresholds were set before that, "
    "so a target rate that they met may no longer hold."
)


def was_changed(card: ModelCard) -> bool:
    """Whether the model was adapted or calibrated since its training."""
    return any(not entry.startswith(_NOT_ADAPTED) for entry in card.history)


def adapted_card(model: Model, result: Adaptation, frames: Sequence[Sample]) -> ModelCard:
    card = model.card
    counts = Counter((one.source, one.label) for one in frames)
    names = list(dict.fromkeys(name for name, _ in counts))
    data = ", ".join(names)
    entry = (
        f"{'Adapted' if result.adapted else _NOT_ADAPTED} to {data} ({len(frames):,} frames), "
        f"from model {model.sha256[:12]}. {result.outcome}"
    )
    card = card.model_copy(update={"history": (*card.history, entry)})
    if not result.adapted:
        return card
    held = (
        "stretches of the taught recordings, so optimistic" if result.optimistic else "recordings"
    )
    figures = Figures(
        data=data,
        method=f"single frames of held-back {held}" + ("; too few to tell" * result.too_few),
        values=card_values(result.after),
    )
    earlier = [
        one.model_copy(update={"method": _EARLIER + one.method.removeprefix(_EARLIER)})
        for one in card.validation
    ]
    sources = [
        DataSource(name=name, bona_fide=counts[name, "bona_fide"], attack=counts[name, "attack"])
        for name in names
    ]
    return card.model_copy(
        update={
            "validation": (figures, *earlier),
            "training_data": (*card.training_data, *sources),
            "limits": tuple(dict.fromkeys((*card.limits, _LIMIT))),
        }
    )
