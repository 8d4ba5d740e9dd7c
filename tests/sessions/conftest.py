import pytest

from facevet import Checker
from tests.support.models import write_model


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    quality = {"min_brightness": 50, "min_context": 1.4}
    return (
        write_model(folder / "liveness.onnx", quality=quality),
        write_model(folder / "deepfake.onnx", task="deepfake", score=0.1),
    )


@pytest.fixture(scope="session")
def checker(models):
    return Checker("default", models, threads=1)
