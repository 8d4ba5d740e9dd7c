"""The SHA-256 of a model.

Hashing the bundled files would take a sixth of the CPU time of checking one photo, so their
digests are on record. `tools/record_digests.py` writes the record, and a test verifies it.
"""

import hashlib
import json
import mmap
from pathlib import Path

RECORD = Path(__file__).parent.parent / "bundled" / "digests.json"
TAIL_BYTES = 2**21
"""The end of a bundled file, which holds its card and its last weights."""


def viewed(source: bytes | Path) -> memoryview:
    if isinstance(source, bytes):
        return memoryview(source)
    with source.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def model_sha256(source: bytes | Path, first_stage: bytes | Path | None = None) -> str:
    """A path stands for a bundled file. One that has been replaced is not on record."""
    record = json.loads(RECORD.read_bytes()) if isinstance(source, Path) else None
    recorded = record and record.get(fingerprint(source, first_stage))
    return recorded or computed_sha256(source, first_stage)


def computed_sha256(source: bytes | Path, first_stage: bytes | Path | None = None) -> str:
    digest = hashlib.sha256(viewed(source))
    if first_stage:
        digest.update(computed_sha256(first_stage).encode())
    return digest.hexdigest()


def fingerprint(source: bytes | Path, first_stage: bytes | Path | None = None) -> str:
    """Of each file, the size and a hash of the end."""
    files = map(viewed, filter(None, (source, first_stage)))
    return " ".join(f"{len(f)}:{hashlib.sha256(f[-TAIL_BYTES:]).hexdigest()[:16]}" for f in files)
