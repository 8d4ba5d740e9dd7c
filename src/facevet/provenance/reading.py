"""Every note on a file's provenance. The signatures' library is loaded only if it is needed."""

import os
import re
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from facevet.core.errors import FacevetError
from facevet.core.types import Note
from facevet.provenance.tags import declarations

_SIGN_OF_A_STORE = b"jumdc2pa"
"""It stands 12 bytes into a C2PA manifest store."""
_SIGN_OF_A_REMOTE_STORE = rb"""dcterms:provenance[\s="'>]{1,20}http"""
_BLOCK, _OVERLAP = 1 << 20, 1 << 16


def read_trust_list(path: str | os.PathLike[str]) -> str:
    from facevet.provenance.signatures import offline_context

    try:
        anchors = Path(path).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise FacevetError(f"The trust list can't be read ({error.strerror}).") from error
    if "-----BEGIN CERTIFICATE-----" not in anchors:
        raise FacevetError("The trust list must hold certificates in PEM form.")
    offline_context(anchors).close()
    return anchors


def read_notes(file: BinaryIO, anchors: str | None = None) -> tuple[Note, ...]:
    store, packet, tail = -1, b"", b""
    file.seek(0)
    for block in iter(partial(file.read, _BLOCK), b""):
        window, tail = tail + block, block[-_OVERLAP:]
        if store < 0 and (sign := window.find(_SIGN_OF_A_STORE)) >= 12:
            store = file.tell() - len(window) + sign - 12
        if not packet and (end := window.find(b"</x:xmpmeta>")) >= 0:
            packet = window[max(window.rfind(b"<x:xmpmeta", 0, end), 0) : end]
    notes = tuple(declarations(file, packet))
    if store >= 0 or re.search(_SIGN_OF_A_REMOTE_STORE, packet):
        notes = (*_credentials(file, store, anchors), *notes)
    return notes


def _credentials(file: BinaryIO, store: int, anchors: str | None) -> Iterable[Note]:
    from facevet.provenance.manifests import REMOTE, unchecked_credentials

    if not find_spec("c2pa"):
        return unchecked_credentials(file, store) if store >= 0 else [REMOTE]
    from facevet.provenance.signatures import checked_credentials

    return checked_credentials(file, anchors)
