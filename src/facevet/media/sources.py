"""Opening what a caller hands over as a seekable file."""

import base64
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias
from urllib.parse import unquote

from facevet.core.errors import MediaError
from facevet.core.files import sha256_of

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO

_DATA_URL = re.compile(r"data:([\w.+-]+/[\w.+-]+)?[;,]", re.IGNORECASE)
_BASE64 = re.compile(r"[A-Za-z0-9+/_=\r\n-]{100}")
_LINE = 100


def is_source(source: object) -> bool:
    is_file = hasattr(source, "read") and not isinstance(source, io.TextIOBase)
    return is_file or isinstance(source, str | os.PathLike | bytes | bytearray | memoryview)


def name_of(source: object) -> str | None:
    """The path, if the source is one. Text that names no file is cut to a line."""
    if not isinstance(source, str | os.PathLike) or _is_data_url(source):
        return None
    name = os.fsdecode(source)
    if len(name) <= 2 * _LINE or os.path.lexists(name):
        return name
    return name[: _LINE - 40].splitlines()[0] + "..."


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """The source from its first byte. A caller's own file stays open."""
    if _is_data_url(source):
        yield io.BytesIO(_url_content(str(source)))
    elif isinstance(source, str | os.PathLike):
        with _open_regular(source) as file:
            yield file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif source.seekable():
        source.seek(0)
        yield source
    else:
        yield io.BytesIO(source.read())


def content_of(path: Path) -> str:
    """The SHA-256 of a photo or video."""
    try:
        # Opening a named pipe would wait for ever.
        if not path.is_file():
            raise MediaError("it is missing, or is not an ordinary file")
        return sha256_of(path)
    except OSError as error:
        raise MediaError(error.strerror) from error


def content_if_readable(path: Path) -> str | None:
    try:
        return content_of(path)
    except MediaError:
        return None


def _is_data_url(source: object) -> bool:
    return isinstance(source, str) and bool(_DATA_URL.match(source))


def _url_content(url: str) -> bytes:
    try:
        _, encoded = url.split(";base64,")
        return base64.b64decode("".join(unquote(encoded).split()), validate=True)
    except ValueError as error:
        raise MediaError(
            "The data: URL holds no valid base64. Pass it on whole, as `toDataURL` gave it."
        ) from error


def _open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        # Asked first, because opening a named pipe waits for a writer.
        mode = os.stat(path).st_mode  # noqa: PTH116 (Path("") would be the current folder)
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
            raise MediaError("It is a pipe or device, not a regular file.")
        return open(path, "rb")  # noqa: PTH123
    except (OSError, ValueError) as error:
        cause, name = getattr(error, "strerror", None) or error, os.fsdecode(path)
        if _BASE64.match(name) and "." not in name:
            cause = "It looks like base64, not a path. Decode it, or give it as a data: URL"
        elif name.startswith(("http://", "https://")):
            cause = "facevet fetches nothing from the network. Download the file first"
        raise MediaError(f"{cause}.") from error
