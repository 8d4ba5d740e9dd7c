"""CASIA-FASD (Zhang et al. 2012)."""

from collections.abc import Iterator

from facevet.core.types import Sample
from facevet.datasets.layouts import VIDEO, Download, Layout, has
from facevet.tables import split_of

_FOLDERS = r"?(?:train|test)_release/(?P<split>train|test)_release/(?P<person>\d+)"
_FILES = rf"{_FOLDERS}/(?P<clip>[1-8]|HR_[1-4]){VIDEO}"
_KINDS = ("", "warped_photo", "cut_photo", "replay")
_TRAINING_PEOPLE = 20


def _samples(download: Download) -> Iterator[Sample]:
    for file in download.files(_FILES):
        number, is_high = int(file("clip")[-1]), file("clip").startswith("hr")
        kind = _KINDS[number - 1 if is_high else (number - 1) // 2]
        # Folder numbers start again in the test part, with other people.
        person = int(file("person")) + _TRAINING_PEOPLE * (file("split") == "test")
        yield download.sample(
            file,
            real=not kind,
            attack_type=kind,
            subjects=[str(person)],
            split=split_of(file("split")),
            quality="high" if is_high else "normal" if number % 2 else "low",
        )


LAYOUT = Layout("casia-fasd", "CASIA-FASD", has(_FILES), _samples, ((150, 450),))
