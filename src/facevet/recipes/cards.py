"""The part of a model's card that its recipe settles."""

from importlib.metadata import version

from facevet.pipeline.card import AttentionLayout, ModelCard
from facevet.recipes.schema import Recipe


def recipe_card(recipe: Recipe, attention: AttentionLayout | None, threshold: float) -> ModelCard:
    return ModelCard(
        name=recipe.name,
        method=recipe.method,
        task=recipe.task,
        covers=recipe.covers,
        inputs=recipe.inputs,
        accept_below=threshold,
        reject_from=threshold,
        sampling=recipe.sampling,
        pooling=recipe.pooling,
        quality=recipe.quality,
        attention=attention,
        recipe=recipe.model_dump(mode="json"),
        training_data=recipe.card.sources,
        limits=recipe.card.limits,
        terms=recipe.card.terms,
        facevet_version=version("facevet"),
    )
