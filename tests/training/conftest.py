import pytest

from tests.support.people import write_manifest, write_people


@pytest.fixture(scope="session")
def rows(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="session")
def people(rows):
    return write_manifest(rows[0]["path"].parent / "people.csv", rows)
