"""OULU-NPU (Boulkenafet et al. 2017). A file's name says all that its protocol lists do."""

from collections.abc import Iterator

from facevet.core.types import Sample
from facevet.datasets.layouts import VIDEO, Download, Layout, has
from facevet.tables import split_of

_FILES = (
    r"?(?:train|dev|test)_files/(?P<split>train|dev|test)_files/"
    rf"(?P<phone>[1-6])_(?P<session>[1-3])_(?P<user>\d\d)_(?P<access>[1-5]){VIDEO}"
)


def _samples(download: Download) -> Iterator[Sample]:
    for file in download.files(_FILES):
        yield download.sample(
            file,
            real=file("access") == "1",
            attack_type="print" if file("access") in {"2", "3"} else "replay",
            subjects=[file("user")],
            split=split_of(file("split")),
            phone=file("phone"),
            session=file("session"),
            access=file("access"),
        )


LAYOUT = Layout("oulu-npu", "OULU-NPU", has(_FILES), _samples, ((990, 3960),))
