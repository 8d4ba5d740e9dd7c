"""Finding the files that a manifest names."""

import os
import unicodedata
from pathlib import Path


class Locator:
    """Lists each folder once, which is far quicker than asking after every file."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[str, tuple[Path, frozenset[str]]] = {}

    def find(self, name: str) -> Path | None:
        """The file, also if it was listed on Windows or with macOS's decomposed accents."""
        above, slash, last = name.rpartition("/")
        folder, files = self._listing(above + slash)
        if last in files:
            return folder / last
        portable = name.replace("\\", "/")
        spellings = name, portable, *(unicodedata.normalize(f, portable) for f in ("NFC", "NFD"))
        # Unlike Path.is_file, this doesn't raise on a name that is too long.
        return next(filter(os.path.isfile, map(self._root.joinpath, spellings)), None)

    def _listing(self, name: str) -> tuple[Path, frozenset[str]]:
        if name not in self._folders:
            folder = self._root / name
            try:
                with os.scandir(folder) as entries:
                    files = frozenset(entry.name for entry in entries if entry.is_file())
            except (OSError, ValueError):
                files = frozenset()
            self._folders[name] = folder, files
        return self._folders[name]
