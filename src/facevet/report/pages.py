"""Filling in templates. This needs Jinja2 and nothing else, so the base install can use it."""

import base64
import io
from collections.abc import Iterator
from functools import cache
from typing import Any

import jinja2
from PIL import Image

from facevet.core.types import Pixels
from facevet.report import wording


def render(template: str, **values: Any) -> bytes:
    """A page of `templates/`, as UTF-8. Every value is escaped."""
    return b"".join(render_in_pieces(template, **values))


def render_in_pieces(template: str, **values: Any) -> Iterator[bytes]:
    """For a page too large to hold."""
    pieces = _environment().get_template(template).generate(**values)
    return (piece.encode("utf-8", "backslashreplace") for piece in pieces)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_uri(pixels: Pixels, longest_side: int) -> str:
    """A JPEG for an `img`, reduced to fit and without the file's metadata."""
    picture, content = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((longest_side, longest_side))
    picture.save(content, "JPEG", quality=85)
    return data_uri(content.getvalue(), "image/jpeg")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": wording.figure,
        "interval": wording.interval,
        "heading": wording.heading,
    }
    return environment
