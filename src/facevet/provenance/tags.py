"""Unsigned declarations: IPTC's digital source type, and the settings that generators write."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from PIL import ExifTags, Image, PngImagePlugin

from facevet.core.types import Note
from facevet.media.images import open_image
from facevet.provenance.source_types import WORDS, code_of

# An attribute's value, an element's text, or the resource that an element refers to.
_SOURCE_TYPE = re.compile(
    r"""DigitalSourceType(?:\s*=\s*["']|\s+rdf:resource=["']|\s*>)\s*([\w:/.]{1,200})"""
)
# Each line of the searched text starts with a tag's name. The first match stands.
_GENERATORS = (
    ("generated", "NovelAI", r"^Software: NovelAI$"),
    ("generated", "InvokeAI", r"^(invokeai_metadata|sd-metadata): \{|^Dream: .* -S ?\d"),
    ("generated", "Fooocus", r'^fooocus_scheme: |"adm_guidance":'),
    ("generated", "ComfyUI", r'"class_type": ?"\w{0,40}Sampler'),
    ("ai_edit", "ComfyUI", r'"class_type": ?"'),
    ("ai_edit", "Stable Diffusion", r"Steps: \d{1,4}, Sampler: .{0,2000}Mask blur: "),
    ("generated", "Stable Diffusion", r"Steps: \d{1,4}, Sampler: .{0,500}Seed: \d"),
)
_PNG_TEXT = (b"tEXt", b"zTXt", b"iTXt", b"eXIf")


def declarations(file: BinaryIO, packet: bytes = b"") -> Iterator[Note]:
    """`packet` is the XMP of a file that is no picture."""
    image = open_image(file)
    if image is None:
        yield from _in_xmp(packet.decode(errors="replace"))
        return
    texts = {name: _text(value) for name, value in _tags(file, image).items()}
    yield from _in_xmp(texts.get("xmp") or texts.get("XMLPacket", ""))
    lines = "\n".join(f"{name}: {' '.join(text.split())}" for name, text in texts.items())
    for code, tool, pattern in _GENERATORS:
        if re.search(pattern, lines, re.MULTILINE):
            yield Note(code, f"It holds settings of {tool}, which say that {WORDS[code]}.")
            return


def _in_xmp(xmp: str) -> Iterator[Note]:
    # The pantry holds the metadata of other files, which an editor once placed in this one.
    own = xmp.partition("<xmpMM:Pantry")[0] + xmp.partition("</xmpMM:Pantry>")[2]
    for code in dict.fromkeys(filter(None, map(code_of, _SOURCE_TYPE.findall(own)))):
        yield Note(
            code, f"Its IPTC digital source type, which is unsigned, says that {WORDS[code]}."
        )


def _tags(file: BinaryIO, image: Image.Image) -> Mapping[Any, str | bytes]:
    """Without decoding any pixels."""
    found: dict[Any, Any] = dict(image.info)
    exif = Image.Exif()
    try:
        if image.format == "PNG":
            found |= _png_text(file)
        if image.format == "TIFF":
            exif = image.getexif()
        elif "exif" in found:
            exif.load(found["exif"])
        numbered = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        found |= {ExifTags.TAGS.get(number, number): value for number, value in numbered.items()}
    except Exception:  # Editors leave broken tags in sound pictures.
        pass
    binary = ("exif", "icc_profile", "MakerNote")
    return {k: v for k, v in found.items() if isinstance(v, str | bytes) and k not in binary}


def _png_text(file: BinaryIO) -> Mapping[Any, Any]:
    """Pillow reads the text that follows the pixels only as it decodes them."""
    chunks, kind = PngImagePlugin.PngStream(file), b""
    file.seek(8)
    while kind != b"IEND":
        kind, start, length = chunks.read()
        if kind in _PNG_TEXT:
            chunks.call(kind, start, length)
        file.seek(start + length + 4)
    return chunks.im_info


def _text(value: str | bytes) -> str:
    """Only ASCII is looked for, so dropping the zeros reads UTF-16 of either byte order."""
    return (value.decode("latin-1") if isinstance(value, bytes) else value).replace("\0", "")
