"""UADFV (Yang et al. 2019) and SDFVD, in which a number pairs each fake with its original."""

from collections.abc import Iterator

from facevet.core.types import Sample
from facevet.datasets.layouts import VIDEO, Download, Layout, has, only

_UADFV = rf"real/(?P<number>\d{{4}}){VIDEO}", rf"fake/(?P<number>\d{{4}})_fake{VIDEO}"
_SDFVD = (
    rf"(?:videos_)?real/v(?P<number>\d+){VIDEO}",
    rf"(?:videos_)?fake/vs(?P<number>\d+){VIDEO}",
)
_EXTRACTED = "real|fake/frames/.+/.+"
_SDFVD_PEOPLE = {"4": "clips-4-and-27", "27": "clips-4-and-27"}


def _layout(
    title: str, patterns: tuple[str, str], people: dict[str, str], *releases: tuple[int, int]
) -> Layout:
    def samples(download: Download) -> Iterator[Sample]:
        for pattern in patterns:
            for file in download.files(pattern):
                yield download.sample(
                    file,
                    real=pattern == patterns[0],
                    attack_type="face_swap",
                    subjects=[people.get(file("number"), "")],
                    recording=file("number"),
                )

    recognises = only(has(patterns[1]), *patterns, _EXTRACTED)
    return Layout(title.lower(), title, recognises, samples, releases)


UADFV = _layout("UADFV", _UADFV, {}, (49, 49))
SDFVD = _layout("SDFVD", _SDFVD, _SDFVD_PEOPLE)
