"""Every note on a file's provenance. The signatures' library is loaded only if it is needed."""

import os
from functools import partial
from pathlib import Path
from typing import BinaryIO

from facevet.core.errors import FacevetError
from facevet.core.types import Note
from facevet.provenance.tags import declarations

_SIGNS_OF_CREDENTIALS = (b"jumdc2pa", b"dcterms:provenance")
"""The start of a C2PA manifest store, and the XMP key of one that is kept elsewhere."""
_BLOCK, _OVERLAP = 1 << 20, 1 << 16


def read_trust_list(path: str | os.PathLike[str]) -> str:
    from facevet.provenance.credentials import offline_context

    try:
        anchors = Path(path).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise FacevetError(f"The trust list can't be read ({error.strerror}).") from error
    if "-----BEGIN CERTIFICATE-----" not in anchors:
        raise FacevetError("The trust list must hold certificates in PEM form.")
    offline_context(anchors).close()
    return anchors


def read_notes(file: BinaryIO, anchors: str | None = None) -> tuple[Note, ...]:
    has_credentials, packet, tail = False, b"", b""
    file.seek(0)
    for block in iter(partial(file.read, _BLOCK), b""):
        window, tail = tail + block, block[-_OVERLAP:]
        has_credentials = has_credentials or any(s in window for s in _SIGNS_OF_CREDENTIALS)
        if not packet and (end := window.find(b"</x:xmpmeta>")) >= 0:
            packet = window[max(window.rfind(b"<x:xmpmeta", 0, end), 0) : end]
    notes = tuple(declarations(file, packet))
    if has_credentials:
        from facevet.provenance.credentials import credentials

        notes = (*credentials(file, anchors), *notes)
    return notes
