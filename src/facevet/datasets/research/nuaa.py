"""NUAA (Tan et al. 2010), in its raw, detected-face and normalised versions."""

from collections.abc import Iterator

from facevet.core.types import Sample, Split
from facevet.datasets.layouts import IMAGE, Download, Layout, has, read_lines

_FILES = (
    r"(?P<class>client|imposter)(?P<version>raw|face|normalized)/(?P<id>\d+)/"
    rf"(?P<stem>(?P<take>\d+_\d+_\d+_(?P<session>\d+))_\d+){IMAGE}"
)
_LINE = r"\S*?(\d+(?:_\d+){4})\.[a-z]+(?:\s.*)?"
_TEST_SESSION = "03"
_SPLITS: tuple[Split, ...] = ("train", "test")


def _samples(download: Download) -> Iterator[Sample]:
    files = list(download.files(_FILES))
    versions = {file("version") for file in files}
    version = next(name for name in ("raw", "face", "normalized") if name in versions)
    listed = {
        (kind, split): {stem for (stem,) in read_lines(path, _LINE, may_be_empty=True)}
        for kind in ("client", "imposter")
        for split in _SPLITS
        if (path := download.find_list(rf"{kind}_{split}_{version}\.txt"))
    }
    for file in files:
        kind = file("class")
        splits = [split for split in _SPLITS if file("stem") in listed.get((kind, split), ())]
        # The official lists part the recording sessions, so a missing one can be rebuilt.
        by_session: Split = "test" if file("session") == _TEST_SESSION else "train"
        if not splits and (kind, by_session) not in listed:
            splits = [by_session]
        for split in splits if file("version") == version else ():
            yield download.sample(
                file,
                real=kind == "client",
                attack_type="print",
                subjects=[file("id")],
                recording=f"{kind}/{file('take')}",
                split=split,
                session=file("session"),
            )


LAYOUT = Layout("nuaa", "NUAA", has(_FILES), _samples, ((5105, 7509),))
