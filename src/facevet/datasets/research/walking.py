"""Finding files by a pattern for each level of their path."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from facevet.datasets.names import is_clutter, natural_order

IMAGE = r"\.(?:jpe?g|png|bmp)"
VIDEO = r"\.(?:avi|mov|mp4|mkv|m4v|webm)"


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
