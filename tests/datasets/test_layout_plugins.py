"""A layout from another package, installed as pip would: a module and its metadata."""

import sys

import pytest

from facevet.core.errors import DataError
from facevet.datasets import read_dataset
from facevet.datasets.export import export_dataset
from facevet.protocols import make_folds
from tests.support import trees

TOY = """
from facevet.datasets.layouts import IMAGE, Layout, has

FILES = rf"shots/(?P<person>[a-z]+)_(?P<kind>ok|print){IMAGE}"


def samples(download):
    for file in download.files(FILES):
        yield download.sample(
            file, real=file("kind") == "ok", attack_type=file("kind"), subjects=[file("person")]
        )


LAYOUT = Layout("toy", "Toy", has(FILES), samples)
"""


@pytest.fixture
def toy_data(tmp_path, monkeypatch):
    """Installs the toy layout, and a broken one beside it."""
    metadata = tmp_path / "site" / "toy_layout-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: toy-layout\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        f"[facevet.layouts]\ntoy = toy_layout:LAYOUT\nbroken-{tmp_path.name} = absent:LAYOUT\n"
    )
    (metadata.parent / "toy_layout.py").write_text(TOY)
    monkeypatch.syspath_prepend(metadata.parent)
    (tmp_path / "data" / "shots").mkdir(parents=True)
    for person in ("ann", "bob", "cat", "dan"):
        for kind in ("ok", "print"):
            (tmp_path / "data" / "shots" / f"{person}_{kind}.jpg").touch()
    yield tmp_path / "data"
    sys.modules.pop("toy_layout", None)


def test_a_toy_layout_is_read_split_and_exported(toy_data, tmp_path, caplog):
    samples = read_dataset(toy_data)
    assert [(one.source, one.label, one.attack_type) for one in samples[:2]] == [
        ("toy", "bona_fide", ""),
        ("toy", "attack", "print"),
    ]
    assert [len(fold.test) for fold in make_folds("kfold:2", samples)] == [4, 4]
    export_dataset(toy_data, tmp_path / "toy.csv")
    assert read_dataset(tmp_path / "toy.csv")[0].subjects == samples[0].subjects
    assert caplog.text.count("from toy-layout (absent:LAYOUT) can't be loaded") == 1


def test_a_folder_with_two_layouts_loses_neither_in_silence(toy_data):
    trees.msu(toy_data)
    with pytest.raises(DataError, match="both MSU-MFSD and Toy"):
        read_dataset(toy_data)
