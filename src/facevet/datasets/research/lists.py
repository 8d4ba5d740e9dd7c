"""The name lists that publishers ship."""

import re
import reprlib
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from facevet.core.errors import DataError

Shape = TypeVar("Shape")

_REMEDY = "Restore the publisher's file."


def read_lines(path: Path, pattern: str, may_be_empty: bool = False) -> list[tuple[str, ...]]:
    """The groups of `pattern` in each line that is not blank, in lower case and with `/`."""
    matches = re.compile(pattern, re.ASCII).fullmatch
    lines = []
    for number, line in enumerate(_text(path).lower().replace("\\", "/").split("\n"), 1):
        if match := matches(line.strip()):
            lines.append(match.groups())
        elif line.strip():
            raise DataError(f"{path}, line {number}: can't read {reprlib.repr(line)}. {_REMEDY}")
    if not (lines or may_be_empty):
        raise DataError(f"{path} is empty. {_REMEDY}")
    return lines


def read_json(path: Path, shape: TypeAdapter[Shape]) -> Shape:
    try:
        return shape.validate_json(_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"[{reprlib.repr(step)}]" for step in problem["loc"])
        raise DataError(f"{path}{where}: {problem['msg']}. {_REMEDY}") from None


def _text(path: Path) -> str:
    if not path.is_file():
        raise DataError(f"{path} is not a file. {_REMEDY}")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. {_REMEDY}") from None
