"""What a server is started with."""

import ipaddress
import math
from dataclasses import dataclass, field
from pathlib import Path

from facevet.core.errors import FacevetError
from facevet.core.threads import checking_threads, usable_cores

KEY_VARIABLE = "FACEVET_API_KEY"


@dataclass(frozen=True)
class Settings:
    """`queue` is how many photos, and how many videos, may wait in each worker. A client that
    stalls for `stall_seconds` is dropped."""

    host: str = "127.0.0.1"
    port: int = 8000
    models: tuple[Path, ...] = ()
    api_key: str | None = field(default=None, repr=False)
    tls_cert: Path | None = None
    tls_key: Path | None = None
    workers: int = 1
    max_upload_mb: int = 200
    queue: int = 24
    stall_seconds: float = 15.0
    access_log: bool = False

    def __post_init__(self) -> None:
        key = self.api_key
        if key is None and not is_loopback(self.host):
            raise FacevetError(
                f"Other machines could reach {self.host!r}, so it needs an API key. "
                f"Set {KEY_VARIABLE}, or pass --api-key-file."
            )
        if key is not None and not (key and all("!" <= letter <= "~" for letter in key)):
            raise FacevetError(
                "The API key is empty or can't be sent in a header. "
                "Use one line of ASCII letters, digits and punctuation, without spaces."
            )
        if self.tls_key and not self.tls_cert:
            raise FacevetError("--tls-key needs its certificate. Pass --tls-cert too.")

    @property
    def cores(self) -> int:
        """Each worker's share."""
        return min(checking_threads(), math.ceil(usable_cores() / self.workers))


def is_loopback(host: str) -> bool:
    """By the name alone: what DNS says of any other name is up to that name's owner."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
