"""LCC-FASD (Timoshenko et al. 2019)."""

import re
from collections.abc import Iterator

from facevet.core.types import Sample
from facevet.datasets.layouts import IMAGE, Download, Layout, has
from facevet.tables import split_of

_FILES = (
    r"LCC_FASD_(?P<split>training|development|evaluation)/(?P<class>real|spoof|fake)/"
    rf"(?P<stem>.+){IMAGE}"
)
# The number in an evaluation name, such as real_7, is no subject.
_FRAME = re.compile(r"(?P<video>.*_id(?P<subject>\d+)_s\d+)_\d+")


def _samples(download: Download) -> Iterator[Sample]:
    for file in download.files(_FILES):
        frame = _FRAME.fullmatch(file("stem"))
        yield download.sample(
            file,
            real=file("class") == "real",
            subjects=[frame["subject"]] if frame else [],
            recording=f"{file('class')}/{frame['video']}" if frame else "",
            split=split_of(file("split")),
        )


LAYOUT = Layout("lcc-fasd", "LCC-FASD", has(_FILES), _samples, ((1942, 16885),))
