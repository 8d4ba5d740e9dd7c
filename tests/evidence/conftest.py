import pytest
from click.testing import CliRunner

from facevet.cli.app import app
from tests.support.models import write_model

VALIDATION = {"data": "<b>held-out</b>", "method": "by person", "values": {"apcer": 0.123}}


@pytest.fixture(scope="session")
def liveness_model(tmp_path_factory):
    return write_model(
        tmp_path_factory.mktemp("evidence") / "model.onnx",
        quality={"min_face_pixels": 40, "min_brightness": 45},
        validation=[VALIDATION],
        limits=["Wigs are untested."],
    )


@pytest.fixture(scope="session")
def run_check(liveness_model):
    def run(*words, model=liveness_model):
        return CliRunner().invoke(
            app, ["check", "--task=liveness", "--model", *map(str, (model, *words))]
        )

    return run
