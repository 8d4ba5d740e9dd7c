import pytest

from facevet.learning.classical.learner import ClassicalLearner
from tests.support.people import write_manifest, write_people


@pytest.fixture(scope="session")
def rows(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="session")
def people(rows):
    return write_manifest(rows[0]["path"].parent / "people.csv", rows)


@pytest.fixture
def fits(monkeypatch):
    """The learner, training rows and validation rows of every fit."""
    seen, fit = [], ClassicalLearner.fit
    monkeypatch.setattr(ClassicalLearner, "fit", lambda *given: seen.append(given) or fit(*given))
    return seen
