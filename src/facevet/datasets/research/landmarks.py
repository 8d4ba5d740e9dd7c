"""Telling a data set by its names."""

from collections.abc import Callable
from pathlib import Path

from facevet.datasets.research.walking import subfolders, walk
from facevet.media.folders import find_media

Recogniser = Callable[[Path], bool]


def only(recognises: Recogniser, *patterns: str) -> Recogniser:
    """For a layout that looks like anyone's class folders, which it is if other files join it."""

    def holds_no_other(root: Path) -> bool:
        ours = {root / found.name for pattern in patterns for found in walk(root, pattern)}
        return all(path in ours for folder in subfolders(root) for path in find_media(folder))

    return lambda root: recognises(root) and holds_no_other(root)


def has(*landmarks: str) -> Recogniser:
    """Recognise a root by any one of these patterns."""
    return lambda root: any(next(walk(root, landmark), None) for landmark in landmarks)


def any_of(*recognisers: Recogniser) -> Recogniser:
    return lambda root: any(recognises(root) for recognises in recognisers)
