"""Celeb-DF, versions 1 and 2 (Li et al. 2020)."""

from collections.abc import Iterator

from facevet.core.types import Sample, Split
from facevet.datasets.layouts import VIDEO, Download, Layout, has, read_lines

_FILES = (
    r"(?P<folder>celeb-real|youtube-real|celeb-synthesis)/"
    rf"(?:(?P<target>id\d+)_)?(?:(?P<donor>id\d+)_)?(?P<number>\d+){VIDEO}"
)


def _samples(download: Download) -> Iterator[Sample]:
    path = download.find_list(r"list_of_testing_videos\.txt")
    tested = {name for (name,) in read_lines(path, r"[01]\s+(\S+)\.\w+")} if path else set()
    for file in download.files(_FILES):
        split: Split = "test" if file.name.lower().rpartition(".")[0] in tested else "train"
        yield download.sample(
            file,
            real=file("folder") != "celeb-synthesis",
            attack_type="face_swap",
            subjects=[file("target"), file("donor")],
            recording=f"{file('target') or 'youtube'}_{file('number')}",
            split=split if path else None,
        )


LAYOUT = Layout(
    "celeb-df",
    "Celeb-DF",
    has(_FILES),
    _samples,
    ((890, 5639), (408, 795)),
    needs="Put the download's List_of_testing_videos.txt beside Celeb-real/.",
)
