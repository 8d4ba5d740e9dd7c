"""Reading a data set as it ships. A plug-in offers a `Layout` as an entry point, as ours do."""

import logging
import os
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from facevet.core.errors import DataError
from facevet.core.plugins import Plugins
from facevet.core.types import Sample, Split
from facevet.datasets.names import is_clutter, natural_order, scoped
from facevet.media.folders import find_media

IMAGE = r"\.(?:jpe?g|png|bmp)"
VIDEO = r"\.(?:avi|mov|mp4|mkv|m4v|webm)"
Recogniser = Callable[[Path], bool]
_log = logging.getLogger(__name__)
Shape = TypeVar("Shape")

_REMEDY = "Restore the publisher's file."


class Found(NamedTuple):
    """A path below the root, and the pattern's named groups in lower case."""

    name: str
    fields: dict[str, str]

    def __call__(self, field: str) -> str:
        return self.fields.get(field, "")


def walk(root: Path, pattern: str) -> Iterator[Found]:
    """What matches `pattern`, in natural order and whatever its case.

    The pattern is regular expressions joined by `/`. A folder that starts with `?` may be absent.
    """
    return _walk(os.fspath(root), "", pattern.split("/"), {})


def subfolders(folder: Path) -> list[Path]:
    return [path for found in walk(folder, ".+") if (path := folder / found.name).is_dir()]


def _walk(root: str, below: str, levels: Sequence[str], fields: dict[str, str]) -> Iterator[Found]:
    level, *deeper = levels
    if level.startswith("?"):
        yield from _walk(root, below, deeper, fields)
    matches = re.compile(level.removeprefix("?"), re.IGNORECASE | re.ASCII).fullmatch
    with os.scandir(f"{root}/{below}") as entries:
        found = [
            match
            for entry in entries
            if (match := matches(entry.name))
            and not is_clutter(entry.name)
            and (not deeper or entry.is_dir())
        ]
    for match in sorted(found, key=lambda match: natural_order(match.string)):
        own = {name: text.lower() for name, text in match.groupdict().items() if text}
        if deeper:
            yield from _walk(root, f"{below}{match.string}/", deeper, fields | own)
        else:
            yield Found(below + match.string, fields | own)


def only(recognises: Recogniser, *patterns: str) -> Recogniser:
    """For a layout that looks like anyone's class folders, which it is if other files join it."""

    def holds_no_other(root: Path) -> bool:
        ours = {root / found.name for pattern in patterns for found in walk(root, pattern)}
        return all(path in ours for folder in subfolders(root) for path in find_media(folder))

    return lambda root: recognises(root) and holds_no_other(root)


def has(*patterns: str) -> Recogniser:
    """Recognise a root by any one of these patterns."""
    return lambda root: any(next(walk(root, pattern), None) for pattern in patterns)


def any_of(*recognisers: Recogniser) -> Recogniser:
    return lambda root: any(recognises(root) for recognises in recognisers)


@dataclass(frozen=True)
class Layout:
    """One data set as it ships.

    `releases` are the published counts of bona fide samples and attacks. `needs` says which lists
    give the official split, and where to get them. Two data sets that hold the same recordings
    have one `family`.
    """

    key: str
    title: str
    recognises: Recogniser
    samples: Callable[["Download"], Iterable[Sample]]
    releases: tuple[tuple[int, int], ...] = ()
    needs: str = ""
    family: str = ""

    @property
    def scope(self) -> str:
        return self.family or self.key

    def read(self, data: Path, root: Path) -> list[Sample]:
        download = Download(self, data, root)
        samples = list(self.samples(download))
        if not samples:
            raise DataError(
                f"{root} is laid out as {self.title} but holds no photo or video that it "
                "lists. Unpack its files and lists there, under their published names."
            )
        labels = Counter(sample.label for sample in samples)
        counts = labels["bona_fide"], labels["attack"]
        if self.releases and counts not in self.releases:
            real, attacks = self.releases[0]
            download.warn(
                f"found {counts[0]:,} bona fide samples and {counts[1]:,} attacks; "
                f"the whole set has {real:,} and {attacks:,}."
            )
        if self.needs and not any(sample.split for sample in samples):
            download.warn(f"read without its official split. {self.needs}")
        return samples


class Download:
    """A copy of a data set at `root`, which is `data` or lies in wrapper folders inside it."""

    def __init__(self, layout: Layout, data: Path, root: Path) -> None:
        self.layout, self.data, self.root = layout, data, root
        self.source = layout.key
        self._wrappers = "".join(f"{part}/" for part in root.relative_to(data).parts)

    def files(self, pattern: str) -> Iterator[Found]:
        return walk(self.root, pattern)

    def find_list(self, pattern: str) -> Path | None:
        """A list in the root, or else in a wrapper round it."""
        folders = [self.root, *self.root.parents[: self._wrappers.count("/")]]
        return next((one / found.name for one in folders for found in walk(one, pattern)), None)

    def find_lists(self, patterns: dict[str, str]) -> dict[str, Path]:
        """Lists that make sense only together: all of them, or none."""
        found = {name: path for name, one in patterns.items() if (path := self.find_list(one))}
        if found and (missing := [name for name in patterns if name not in found]):
            raise DataError(
                f"{next(iter(found.values()))} is one of a set of lists, which lacks "
                f"{', '.join(missing)}. {self.layout.needs}"
            )
        return found

    def sample(
        self,
        file: Found,
        *,
        real: bool,
        attack_type: str = "",
        subjects: Iterable[str] = (),
        recording: str | None = None,
        split: Split | None = None,
        **columns: str,
    ) -> Sample:
        """Unless it names a `recording`, a file is a recording of its own."""
        scope = self.layout.scope
        return Sample(
            self.root / file.name,
            "bona_fide" if real else "attack",
            name=self._wrappers + file.name,
            source=self.source,
            attack_type="" if real else attack_type,
            subjects=tuple([scoped(scope, subject) for subject in subjects if subject]),
            recording=scoped(scope, file.name if recording is None else recording),
            split=split,
            layout=self.layout.key,
            columns=columns,
        )

    def warn(self, message: str) -> None:
        _log.warning("%s: %s", self.layout.title, message)


def read_lines(path: Path, pattern: str, may_be_empty: bool = False) -> list[tuple[str, ...]]:
    """The groups of `pattern` in each line that is not blank, in lower case and with `/`."""
    matches = re.compile(pattern, re.ASCII).fullmatch
    lines = []
    for number, line in enumerate(_text(path).lower().replace("\\", "/").split("\n"), 1):
        if match := matches(line.strip()):
            lines.append(match.groups())
        elif line.strip():
            raise DataError(f"{path}, line {number}: can't read {reprlib.repr(line)}. {_REMEDY}")
    if not (lines or may_be_empty):
        raise DataError(f"{path} is empty. {_REMEDY}")
    return lines


def read_json(path: Path, shape: TypeAdapter[Shape]) -> Shape:
    try:
        return shape.validate_json(_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"[{reprlib.repr(step)}]" for step in problem["loc"])
        raise DataError(f"{path}{where}: {problem['msg']}. {_REMEDY}") from None


def _text(path: Path) -> str:
    if not path.is_file():
        raise DataError(f"{path} is not a file. {_REMEDY}")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. {_REMEDY}") from None


_PLUGINS = Plugins[Layout](
    "facevet.layouts", "data set layout", lambda part: isinstance(part, Layout), DataError
)


def layouts() -> Mapping[str, Layout]:
    """Every installed layout, by its key."""
    return _load(*_PLUGINS.names())


@cache
def _load(*names: str) -> dict[str, Layout]:
    """Every folder is offered to every layout, so a broken one must not stop the others."""
    loaded = []
    for name in names:
        try:
            loaded.append(_PLUGINS.load(name))
        except DataError as error:
            _log.warning("%s", error)
    return {layout.key: layout for layout in loaded}
