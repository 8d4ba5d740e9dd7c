"""Where a report may go."""

import os
from collections.abc import Iterable
from pathlib import Path

from facevet.core.errors import FacevetError

_SIGNATURE = b'<p class="kind">facevet \xc2\xb7 Evidence report</p>'
_SIGNED_WITHIN = 1 << 16
_REMEDY = "Give the report another name, such as report.html."


def checked_destination(path: str | os.PathLike[str], inputs: Iterable[str]) -> Path:
    """The file to write, behind any link. Only an earlier report or an empty file is replaced."""
    named, target = os.fspath(path), Path(os.path.realpath(path))
    if any(os.path.realpath(file) == str(target) for file in inputs):
        raise FacevetError(f"{named} is one of the files to check. {_REMEDY}")
    if target.exists() and not target.is_file():
        raise FacevetError(f"{named} is not a file. {_REMEDY}")
    if Path(named).suffix.lower() not in (".html", ".htm"):
        raise FacevetError(f"A report is an HTML file, which {named!r} is not. {_REMEDY}")
    if target.exists():
        with target.open("rb") as file:
            start = file.read(_SIGNED_WITHIN)
        if start and _SIGNATURE not in start:
            raise FacevetError(f"{named} exists and is not an evidence report. {_REMEDY}")
        if not os.access(target, os.W_OK):
            raise FacevetError(f"{named} is read-only. {_REMEDY}")
    return target
