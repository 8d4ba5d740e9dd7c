"""MSU-MFSD (Wen et al. 2015)."""

from collections.abc import Iterator

from facevet.core.types import Sample, Split
from facevet.datasets.layouts import VIDEO, Download, Layout, has, read_lines

_FILES = (
    r"?scene01/(?:real|attack)/(?P<class>real|attack)_client(?P<client>\d+)"
    rf"_(?P<camera>android|laptop)_SD_(?:(?P<kind>\w+)_)?scene01{VIDEO}"
)
_LISTS: dict[str, Split] = {"train_sub_list": "train", "test_sub_list": "test"}


def _samples(download: Download) -> Iterator[Sample]:
    lists = download.find_lists({name: rf"{name}\.txt" for name in _LISTS})
    # The lists write two digits and the file names three.
    splits = {
        int(client): _LISTS[name]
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
