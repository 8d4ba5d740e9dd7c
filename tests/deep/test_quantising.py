import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from facevet.core.errors import RecipeError
from facevet.learning.model_file import serialise
from facevet.learning.quantising import quantise, quantise_weights
from facevet.recipes.loading import load_recipe
from facevet.recipes.schema import recipe_card
from tests.deep.support import as_if_trained, examples, new_learner, pictures, run_graph
from tests.support.models import model_bytes


@pytest.fixture(scope="module")
def graphs(tmp_path_factory, backbone):
    graph = as_if_trained(new_learner(tmp_path_factory.mktemp("run"), backbone=backbone)).to_onnx()
    return graph, quantise(graph)


def constants(graph):
    return {item.name: onnx.numpy_helper.to_array(item) for item in graph.graph.initializer}


def test_int8_is_smaller_and_keeps_every_output_close(graphs):
    faces = np.concatenate([pictures(6), pictures(2) * 0, pictures(2) * 0 + 255])
    exact, small = (run_graph(graph, {"face": faces}) for graph in graphs)
    assert list(small) == ["score", "embedding", "attention"]
    np.testing.assert_allclose(small["score"], exact["score"], atol=0.01)
    np.testing.assert_allclose(small["attention"], exact["attention"], atol=0.01)
    assert graphs[1].ByteSize() < 0.6 * graphs[0].ByteSize()


def test_a_score_does_not_depend_on_its_batch(graphs):
    faces = np.concatenate([pictures(3) // 8, pictures(3)])
    together = run_graph(graphs[1], {"face": faces})["score"]
    alone = [run_graph(graphs[1], {"face": face[None]})["score"][0] for face in faces]
    np.testing.assert_allclose(together, alone, atol=1e-6)


def test_the_head_stays_in_float_and_makes_the_score(graphs):
    exact, small = map(constants, graphs)
    np.testing.assert_array_equal(small["head.weight"], exact["head.weight"], strict=True)
    outputs = run_graph(graphs[1], {"face": pictures(3)})
    logits = outputs["embedding"] @ small["head.weight"] + small["head.bias"]
    np.testing.assert_allclose(1 / (1 + np.exp(-logits[:, 0])), outputs["score"], atol=1e-6)


@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-9, 9, width=32))
)
def test_no_pair_of_weights_can_saturate_sixteen_bits(weights):
    whole, scales = quantise_weights(weights)
    assert np.all(np.abs(whole * scales - weights) <= 0.501 * scales)
    for pair in np.split(whole.astype(int), range(2, len(whole), 2)):
        assert 255 * max(pair.clip(min=0).sum(0).max(), -pair.clip(max=0).sum(0).min()) < 2**15


def test_a_graph_with_nothing_to_quantise_is_left_alone_with_a_warning(caplog):
    graph = onnx.load_from_string(model_bytes())
    assert quantise(graph) == onnx.load_from_string(model_bytes())
    assert "stays float32" in caplog.text


@pytest.mark.parametrize(("convert", "tolerance"), [(lambda graph: graph, 1e-4), (quantise, 0.01)])
def test_training_starts_where_a_model_file_ended(tmp_path, backbone, convert, tolerance):
    settings = {"backbone": backbone, "train_norms": True, "projections": ["q", "output", "mlp"]}
    first = as_if_trained(new_learner(tmp_path, **settings))
    recipe = load_recipe("vit-lora", {"learner.backbone": backbone, "inputs.face.size": 32})
    card, path = recipe_card(recipe, first.attention, 0.5, recipe.quality), tmp_path / "first.onnx"
    path.write_bytes(serialise(convert(first.to_onnx()), card))
    second, faces = new_learner(tmp_path, start=str(path), **settings), {"face": pictures(8)}
    expected = first.decision_function(faces)
    assert np.abs(expected - 0.5).max() > 5 * tolerance
    np.testing.assert_allclose(second.decision_function(faces), expected, atol=tolerance)


def test_a_start_from_another_backbone_is_refused(tmp_path, backbone):
    with pytest.raises(RecipeError, match="deepfake was not trained on"):
        new_learner(tmp_path, backbone=backbone, start="deepfake")


def test_a_share_of_the_update_lies_between_the_start_and_the_end(tmp_path, backbone):
    def weights(share):
        settings = {"backbone": backbone, "epochs": 2, "batch_size": 8, "learning_rate": 0.01}
        learner = new_learner(tmp_path, update_share=share or 1, **settings)
        if share:
            learner.fit(examples(), None)
        return constants(learner.to_onnx())

    start, quarter, end = map(weights, (0, 0.25, 1))
    for name in "block0.v.weight", "head.weight":
        change = end[name] - start[name]
        assert np.abs(change).max() > 1e-4
        np.testing.assert_allclose(quarter[name] - start[name], change / 4, atol=1e-6)
