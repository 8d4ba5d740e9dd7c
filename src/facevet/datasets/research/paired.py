"""UADFV (Yang et al. 2019) and SDFVD, in which a number pairs each fake with its original."""

from collections.abc import Callable, Iterator
from pathlib import Path

from facevet.datasets.research.layout import Download, Layout, has
from facevet.datasets.research.walking import VIDEO, subfolders, walk
from facevet.media.folders import MEDIA_SUFFIXES
from facevet.types import Sample

_UADFV = rf"real/(?P<number>\d{{4}}){VIDEO}", rf"fake/(?P<number>\d{{4}})_fake{VIDEO}"
_SDFVD = (
    rf"(?:videos_)?real/v(?P<number>\d+){VIDEO}",
    rf"(?:videos_)?fake/vs(?P<number>\d+){VIDEO}",
)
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

    return Layout(title.lower(), title, _holds_only(patterns), samples, releases)


def _holds_only(patterns: tuple[str, str]) -> Callable[[Path], bool]:
    """These look like anyone's class folders, which they are as soon as other files join them."""

    def recognises(root: Path) -> bool:
        if not has(patterns[1])(root):
            return False
        ours = {found.name for pattern in patterns for found in walk(root, pattern)}
        inside = [found.name for found in walk(root, ".+/.+")]
        media = {name for name in inside if Path(name).suffix.lower() in MEDIA_SUFFIXES}
        deeper = {inner.name for folder in subfolders(root) for inner in subfolders(folder)}
        return media <= ours and deeper <= {"frames", "landmarks"}

    return recognises


UADFV = _layout("UADFV", _UADFV, {}, (49, 49))
SDFVD = _layout("SDFVD", _SDFVD, _SDFVD_PEOPLE)
