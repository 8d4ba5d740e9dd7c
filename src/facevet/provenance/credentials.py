"""Signed declarations: C2PA Content Credentials, read by their makers' library."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import c2pa

from facevet.core.errors import FacevetError
from facevet.core.types import Note
from facevet.provenance.source_types import WORDS, code_of

# By default the library fetches remote manifests, and the keys of identity assertions.
_OFFLINE = {
    "verify": {"remote_manifest_fetch": False, "ocsp_fetch": False},
    "core": {"allowed_network_hosts": [], "decode_identity_assertions": False},
}
_NO_SIGN_OF_TAMPERING = ("signingCredential.untrusted", "signingCredential.expired")
_LONGEST_NAME = 60

Manifest = Mapping[str, Any]


def offline_context(anchors: str | None) -> c2pa.Context:
    """`anchors` are the trusted certificates, as PEM."""
    try:
        return c2pa.Context.from_dict(
            _OFFLINE | ({"trust": {"trust_anchors": anchors}} if anchors else {})
        )
    except c2pa.C2paError as error:
        raise FacevetError("The trust list must hold certificates in PEM form.") from error


def credentials(file: BinaryIO, anchors: str | None) -> Iterator[Note]:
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
        if str(error).startswith("Remote"):
            yield Note(
                "remote_credentials", "Its credentials are kept online, and were not fetched."
            )
        else:
            yield Note("signature_broken", "Its Content Credentials are damaged.")
        return
    label = store.get("active_manifest")
    if label not in store["manifests"]:
        return
    for code in dict.fromkeys(_history(store["manifests"], label)):
        yield Note(code, f"Its Content Credentials say that {WORDS[code]}.")
    yield _signature(store, store["manifests"][label])


def _history(manifests: Mapping[str, Manifest], active: str) -> Iterator[str]:
    """What the file and its earlier versions declare. A generated part of it is an edit."""
    waiting, seen = [(active, True)], set()
    while waiting:
        label, is_whole = entry = waiting.pop()
        if entry in seen or label not in manifests:
            continue
        seen.add(entry)
        for creates, source_type in _source_types(manifests[label]):
            code = code_of(source_type)
            if code and creates and is_whole:
                yield code
            elif code in ("generated", "ai_edit") and "trained" in str(source_type).lower():
                yield "ai_edit"
        waiting += [
            (part.get("active_manifest"), is_whole and part.get("relationship") == "parentOf")
            for part in manifests[label].get("ingredients", ())
        ]


def _source_types(manifest: Manifest) -> Iterator[tuple[bool, object]]:
    """Each with whether it tells how the picture began, rather than how it was changed."""
    for assertion in manifest.get("assertions", ()):
        data = assertion.get("data")
        if not isinstance(data, dict):
            continue
        yield True, data.get("Iptc4xmpExt:DigitalSourceType")
        if assertion["label"].startswith("c2pa.actions"):
            for action in data.get("actions", ()):
                yield action.get("action") == "c2pa.created", action.get("digitalSourceType")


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
