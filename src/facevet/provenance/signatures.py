"""C2PA Content Credentials with their signatures checked, by their makers' library."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import c2pa

from facevet.core.errors import FacevetError
from facevet.core.types import Note
from facevet.provenance.manifests import DAMAGED, REMOTE, Manifest, declared

# By default the library fetches remote manifests, and the keys of identity assertions.
_OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}
_NO_SIGN_OF_TAMPERING = ("signingCredential.untrusted", "signingCredential.expired")
_LONGEST_NAME = 60


def offline_context(anchors: str | None) -> c2pa.Context:
    """`anchors` are the trusted certificates, as PEM."""
    try:
        return c2pa.Context.from_dict(
            _OFFLINE | ({"trust": {"trust_anchors": anchors}} if anchors else {})
        )
    except c2pa.C2paError as error:
        raise FacevetError("The trust list must hold certificates in PEM form.") from error


def checked_credentials(file: BinaryIO, anchors: str | None) -> Iterator[Note]:
    file.seek(0)
    try:
        with (
            offline_context(anchors) as context,
            c2pa.Reader(None, file, context=context) as reader,
        ):
            store = json.loads(reader.json())
    except (c2pa.C2paError.ManifestNotFound, c2pa.C2paError.NotSupported):
        return
    except c2pa.C2paError as error:
        yield REMOTE if str(error).startswith("Remote") else DAMAGED
        return
    label = store.get("active_manifest")
    if label not in store["manifests"]:
        return
    yield from declared(store["manifests"], label)
    yield _signature(store, store["manifests"][label])


def _signature(store: Mapping[str, Any], manifest: Manifest) -> Note:
    stated = manifest.get("signature_info", {})
    signer = repr(str(stated.get("issuer") or stated.get("common_name"))[:_LONGEST_NAME])
    failures = {status["code"] for status in store.get("validation_status", ())}
    if store.get("validation_state") == "Trusted":
        return Note(
            "signature_trusted", f"Its signature is valid, and {signer} is on the trust list."
        )
    if store.get("validation_state") == "Valid":
        text = f"Its signature is valid, but the signer, named {signer}, is on no trust list."
        return Note("signature_untrusted", text)
    if broken := sorted(failures.difference(_NO_SIGN_OF_TAMPERING)):
        return Note(
            "signature_broken",
            f"Its signature, in the name of {signer}, is broken ({broken[0][:_LONGEST_NAME]}).",
        )
    return Note(
        "signature_expired",
        f"It was signed in the name of {signer}, with a certificate that has expired.",
    )
