"""What an adaptation changes in a card. Of the user's data it records only names and counts."""

from collections.abc import Sequence

from facevet.adapting.trial import Adaptation
from facevet.core.types import Sample
from facevet.evaluation.cards import card_values, counted_sources, earlier_figures
from facevet.pipeline.card import Figures, ModelCard
from facevet.pipeline.model import Model

_NOT_ADAPTED = "Not adapted"
_LIMIT = (
    "Adapted to one camera, and perhaps worse on others. Its thresholds were set before that, "
    "so a target rate that they met may no longer hold."
)


def was_changed(card: ModelCard) -> bool:
    """Whether the model was adapted or calibrated since its training."""
    return any(not entry.startswith(_NOT_ADAPTED) for entry in card.history)


def adapted_card(model: Model, result: Adaptation, frames: Sequence[Sample]) -> ModelCard:
    card = model.card
    sources = counted_sources(frames)
    data = ", ".join(source.name for source in sources)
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
    return card.model_copy(
        update={
            "validation": (figures, *earlier_figures(card, "adapting")),
            "training_data": (*card.training_data, *sources),
            "limits": tuple(dict.fromkeys((*card.limits, _LIMIT))),
        }
    )
