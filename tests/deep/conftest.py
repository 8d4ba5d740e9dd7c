import pytest

from tests.support.backbones import tiny_vit


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return str(tiny_vit(tmp_path_factory.mktemp("vit")))
