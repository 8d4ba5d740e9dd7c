"""Opening what a caller hands over as a seekable file."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TypeAlias

from facevet.core.errors import MediaError

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO


@contextmanager
def opened(source: Source) -> Iterator[BinaryIO]:
    """The source from its first byte. A caller's own file stays open."""
    if isinstance(source, str | os.PathLike):
        with _open_regular(source) as file:
            yield file
    elif isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(source)
    elif source.seekable():
        source.seek(0)
        yield source
    else:
        yield io.BytesIO(source.read())


def _open_regular(path: str | os.PathLike[str]) -> BinaryIO:
    try:
        # Asked first, because opening a named pipe waits for a writer.
        mode = os.stat(path).st_mode  # noqa: PTH116 (Path("") would be the current folder)
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
            raise MediaError("It is a pipe or device, not a regular file.")
        return open(path, "rb")  # noqa: PTH123
    except (OSError, ValueError) as error:
        raise MediaError(f"{getattr(error, 'strerror', None) or error}.") from error
