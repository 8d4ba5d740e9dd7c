"""Stored crops and features: named arrays under a key, lossless, and never unpickled."""

import contextlib
import functools
import hashlib
import io
import json
import logging
import os
import shutil
import threading
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import platformdirs

from facevet.core.files import write_atomically

RESERVE_BYTES = 500_000_000
"""Left free on the cache's disk, so that the cache never costs a run its model or report."""

_SHARDS = "entries/" + "[0-9a-f]" * 2
_ENTRY = "[0-9a-f]" * 64 + ".npz"
_LEFT_BY_A_KILL = "." + "[0-9a-f]" * 16 + ".partial"
# NumPy parses an array's header with `ast`, which in Python 3.11 fails when two threads are in it.
_PARSING = threading.Lock()


class Usage(NamedTuple):
    files: int
    size: int


def cache_key(*parts: Any) -> str:
    """A digest of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Cache:
    """Runs may share one: an entry appears in one step, and equal keys hold equal arrays."""

    def __init__(self, folder: Path | None = None) -> None:
        named = folder or os.environ.get("FACEVET_CACHE")
        self.folder = Path(named or platformdirs.user_cache_dir("facevet")).expanduser()

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        """An entry's arrays. A damaged entry counts as absent."""
        try:
            stored = self._path(key).read_bytes()
            if stored[-4:] != _checksum(stored[:-4]):
                return None
            with _PARSING, np.load(io.BytesIO(stored), allow_pickle=False) as entry:
                return dict(entry)
        except (OSError, ValueError, zipfile.BadZipFile):
            return None

    def put(self, key: str, arrays: Mapping[str, Any]) -> None:
        """Store an entry if there is room. The work goes on without it if there is not."""
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        content.write(_checksum(content.getvalue()))
        try:
            # Crops are pictures of people, so only their owner may read them.
            (self.folder / "entries").mkdir(mode=0o700, parents=True, exist_ok=True)
            if shutil.disk_usage(self.folder).free < RESERVE_BYTES + content.tell():
                _warn_once(self.folder, "its disk is nearly full")
            else:
                write_atomically(self._path(key), content.getvalue(), durable=False)
        except OSError as error:
            _warn_once(self.folder, error.strerror)

    def usage(self) -> Usage:
        sizes = [size for _, size in self._own_files()]
        return Usage(len(sizes), sum(sizes))

    def clear(self) -> Usage:
        """Delete the entries, and nothing else that lies in the folder."""
        files = list(self._own_files())
        for path, _ in files:
            path.unlink(missing_ok=True)
        for shard in {path.parent for path, _ in files}:
            with contextlib.suppress(OSError):
                shard.rmdir()
        return Usage(len(files), sum(size for _, size in files))

    def _path(self, key: str) -> Path:
        return self.folder / "entries" / key[:2] / f"{key}.npz"

    def _own_files(self) -> Iterator[tuple[Path, int]]:
        for pattern in (_ENTRY, _LEFT_BY_A_KILL):
            for path in self.folder.glob(f"{_SHARDS}/{pattern}"):
                with contextlib.suppress(FileNotFoundError):
                    yield path, path.lstat().st_size


def _checksum(content: bytes) -> bytes:
    """Of the whole file. A zip's own leave out its directory, where damage hides an array."""
    return zlib.crc32(content).to_bytes(4)


@functools.cache
def _warn_once(folder: Path, cause: str) -> None:
    logging.getLogger(__name__).warning(
        "The cache in %r can't be written (%s), so the next run will extract again. "
        "Run `facevet cache --clear`, or name another folder in FACEVET_CACHE.",
        str(folder),
        cause,
    )
