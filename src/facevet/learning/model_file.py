"""Putting a graph and its card into one file."""

import onnx

from facevet.model.card import CARD_KEY, ModelCard


def serialise(graph: onnx.ModelProto, card: ModelCard) -> bytes:
    """The bytes of a model file. The graph's card is replaced and its other metadata stay."""
    set_metadata(graph, CARD_KEY, card.model_dump_json())
    return graph.SerializeToString()


def set_metadata(graph: onnx.ModelProto, key: str, value: str) -> None:
    metadata = {entry.key: entry.value for entry in graph.metadata_props}
    onnx.helper.set_model_props(graph, metadata | {key: value})
