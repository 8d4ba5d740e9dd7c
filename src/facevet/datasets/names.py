"""Names of subjects, recordings and files."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

_SEPARATOR = "::"
_DIGITS = re.compile(r"([0-9]+)")


def scoped(scope: str, name: str) -> str:
    """Person 1 of one data set is not person 1 of another. An unknown name stays empty."""
    return name and f"{scope}{_SEPARATOR}{name}"


def local_name(name: str) -> str:
    """A subject or recording as its own data set calls it."""
    return name.split(_SEPARATOR, 1)[-1]


def scope_of(folder: Path) -> str:
    """Manifests that lie in one folder share their names, so a leak between them is seen."""
    return hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:8]


def is_clutter(name: str) -> bool:
    """Hidden files, an archiver's leavings, and the pictures that `train` puts beside a model."""
    return name.startswith((".", "__MACOSX")) or name.endswith(".outputs")


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `9.jpg` before `10.jpg`."""
    parts: list[Any] = _DIGITS.split(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return [*parts, -1, name]
