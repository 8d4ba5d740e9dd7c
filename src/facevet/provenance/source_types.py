"""IPTC's digital source types, which XMP and C2PA share."""

_CODES = {
    "trainedalgorithmicmedia": "generated",
    "algorithmicmedia": "generated",
    "compositewithtrainedalgorithmicmedia": "ai_edit",
    "compositesynthetic": "ai_edit",
    "digitalcapture": "camera_capture",
    "computationalcapture": "camera_capture",
}
WORDS = {
    "generated": "it was generated",
    "ai_edit": "it was edited with generative AI",
    "camera_capture": "it came from a camera",
}


def code_of(source_type: object) -> str | None:
    """A key of `WORDS`, for a type's address or its bare name."""
    return _CODES.get(str(source_type).strip().replace(":", "/").rpartition("/")[2].lower())
