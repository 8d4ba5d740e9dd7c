from dataclasses import replace

import numpy as np
import pytest

from facevet.core.errors import RecipeError
from facevet.learning.quantising import quantise
from facevet.pipeline.crops import featurise
from tests.deep.support import examples, new_learner, run_graph, trainable_count


def with_maps(rows, learner):
    maps = [featurise(face, learner.run.inputs["face"]) for face in rows.inputs["face"]]
    return replace(rows, inputs={"face": np.stack(maps)})


def test_the_networks_have_the_published_sizes(tmp_path):
    assert trainable_count(new_learner(tmp_path, "gabor-cnn", 200)) == 12_801_347
    deeper = new_learner(tmp_path, "gabor-cnn", 200, network="three_stage").network
    assert [layer.out_channels for layer in deeper.convolutions] == [32, 64, 128]
    assert deeper.dense.in_features == 80_000


@pytest.mark.parametrize("network", ["one_stage", "three_stage"])
def test_it_learns_and_exports_without_dropout(tmp_path, network):
    learner = new_learner(tmp_path, "gabor-cnn", network=network, epochs=10, batch_size=8)
    train, validation = (with_maps(examples(seed=seed), learner) for seed in (0, 1))
    train.inputs["face"][:, 4] = validation.inputs["face"][:, 4] = 7
    learner.fit(train, validation)

    scores = learner.decision_function(validation.inputs)
    np.testing.assert_array_equal(scores >= 0.5, validation.labels)
    graph = learner.to_onnx()
    np.testing.assert_allclose(run_graph(graph, validation.inputs)["score"], scores, atol=1e-5)
    small = run_graph(quantise(graph), validation.inputs)["score"]
    np.testing.assert_allclose(small, scores, atol=0.02)

    maps = train.inputs["face"].astype(np.float64)
    deviations = maps.std((0, 2, 3))
    deviations[4] = 1
    np.testing.assert_allclose(learner.network.mean.flatten(), maps.mean((0, 2, 3)), rtol=1e-4)
    np.testing.assert_allclose(learner.network.deviation.flatten(), deviations, rtol=2e-3)
    np.testing.assert_array_equal(learner.picture(maps[0]), examples().inputs["face"][0])


def test_another_input_is_refused(tmp_path):
    with pytest.raises(RecipeError, match="gabor_maps"):
        new_learner(tmp_path, "gabor-cnn", overrides={"inputs.face.feature": None})
