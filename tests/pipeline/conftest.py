import pytest

from facevet import Checker
from tests.support.models import write_model


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "liveness.onnx"
    return write_model(path, quality={"min_face_pixels": 40, "min_brightness": 40})


@pytest.fixture(scope="package")
def swap_model(model):
    return write_model(model.with_name("swap.onnx"), task="deepfake", score=0.5)


@pytest.fixture(scope="package")
def checker(model):
    return Checker("liveness", model)
