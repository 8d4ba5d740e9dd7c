"""MSU-MFSD (Wen et al. 2015)."""

from collections.abc import Iterator

from facevet.datasets.research.layout import Download, Layout, has
from facevet.datasets.research.lists import read_lines
from facevet.datasets.research.walking import VIDEO
from facevet.tables import split_of
from facevet.types import Sample

_FILES = (
    r"?scene01/(?:real|attack)/(?P<class>real|attack)_client(?P<client>\d+)"
    rf"_(?P<camera>android|laptop)_SD_(?:(?P<kind>\w+)_)?scene01{VIDEO}"
)


def _samples(download: Download) -> Iterator[Sample]:
    lists = download.find_lists({split: rf"{split}_sub_list\.txt" for split in ("train", "test")})
    # The lists write two digits and the file names three.
    splits = {
        int(client): split_of(name)
        for name, path in lists.items()
        for (client,) in read_lines(path, r"(\d{1,3})")
    }
    for file in download.files(_FILES):
        yield download.sample(
            file,
            real=file("class") == "real",
            attack_type=file("kind"),
            subjects=[file("client")],
            split=splits.get(int(file("client"))),
            camera=file("camera"),
        )


LAYOUT = Layout(
    "msu-mfsd",
    "MSU-MFSD",
    has(_FILES),
    _samples,
    ((70, 210),),
    needs="Put the download's train_sub_list.txt and test_sub_list.txt beside scene01/.",
)
