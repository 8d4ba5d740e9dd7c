import pytest

from tests.serve.support import KEY, encoded, running
from tests.support.media import moving, portrait, write_video
from tests.support.models import write_model


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    quality = {"min_face_pixels": 60, "min_brightness": 50}
    return (
        write_model(folder / "liveness.onnx", quality=quality),
        write_model(folder / "deepfake.onnx", task="deepfake", score=0.1),
    )


@pytest.fixture(scope="module")
def client(models):
    with running(models=models, max_upload_mb=3) as client:
        yield client


@pytest.fixture(scope="module")
def keyed(models):
    with running(models=models, api_key=KEY) as client:
        yield client


@pytest.fixture(scope="session")
def face():
    return portrait()[:256, 96:352]


@pytest.fixture(scope="session")
def photo(face):
    return encoded(face, quality=95)


@pytest.fixture(scope="session")
def video(face, tmp_path_factory):
    return write_video(
        tmp_path_factory.mktemp("video") / "clip.mp4", moving([face] * 4)
    ).read_bytes()
