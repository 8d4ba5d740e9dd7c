"""What a triage has done so far, so that it can be resumed."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facevet.core.errors import FacevetError
from facevet.media import likeness
from facevet.media.likeness import Signature

JOURNAL_FORMAT = 1


class Entry(NamedTuple):
    row: dict[str, Any]
    signature: Signature


class Journal:
    """One JSON line for each file checked, and one for each table written."""

    def __init__(self, table: Path, settings: str) -> None:
        self.path = table.with_name(f"{table.name}.journal")
        self.entries: dict[str, Entry] = {}
        self.tables: set[str] = set()
        self._settings = settings
        self.append({})  # A folder that can't be written is refused before any work.
        with self.path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):  # A kill may have cut a line short.
                    self._recall(json.loads(line))

    def _recall(self, record: dict[str, Any]) -> None:
        if record["format_version"] > JOURNAL_FORMAT:
            raise FacevetError(f"{self.path} is of a newer format. Upgrade facevet to resume it.")
        self.tables.add(record.get("table", ""))
        if record.get("settings") == self._settings:
            stored = record["signature"]
            pixels = np.frombuffer(bytes.fromhex(stored["thumbnails"]), np.uint8)
            stored["thumbnails"] = pixels.reshape(-1, likeness.SIDE, likeness.SIDE)
            self.entries[stored["sha256"]] = Entry(record["row"], Signature(**stored))

    def add(self, key: str, entry: Entry) -> None:
        """An unreadable file is not recorded, so that the next run tries it again."""
        self.entries[key] = entry
        if (thumbnails := entry.signature.thumbnails) is not None:
            signature = asdict(entry.signature) | {"thumbnails": thumbnails.tobytes().hex()}
            self.append({"settings": self._settings, "row": entry.row, "signature": signature})

    def append(self, record: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write("\n" + json.dumps({"format_version": JOURNAL_FORMAT, **record}))
