from functools import cache

import pytest

from facevet.datasets import read_dataset
from tests.support.trees import BUILDERS


@pytest.fixture(scope="session")
def research(tmp_path_factory):
    """The samples of a research data set, by its key."""
    return cache(lambda key: read_dataset(BUILDERS[key](tmp_path_factory.mktemp("download"))))
