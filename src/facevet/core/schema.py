"""The base of every setting that is read from a recipe or a stored record."""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from facevet.core.errors import FacevetError

_Kind = TypeVar("_Kind")
_UNKNOWN_KEY = ("extra_forbidden", "unexpected_keyword_argument")
"""In a model, and in a dataclass."""


class Strict(BaseModel):
    """Frozen, finite, and intolerant of unknown keys, so that a typo is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def describe_problems(error: ValidationError, prefix: str = "") -> str:
    """One clause for each problem, naming the dotted key."""
    clauses = []
    for problem in error.errors():
        key = ".".join(filter(None, [prefix, *map(str, problem["loc"])]))
        cause = "unknown key" if problem["type"] in _UNKNOWN_KEY else problem["msg"]
        clauses.append(f"{key}: {cause}" if key else cause)
    return "; ".join(clauses)


@cache
def adapter_for(kind: Any) -> TypeAdapter[Any]:
    """Making one takes longer than using it."""
    return TypeAdapter(kind)


def parse_saved(kind: type[_Kind], text: str, name: str) -> _Kind:
    try:
        return adapter_for(cast(Any, kind)).validate_json(text)
    except ValidationError as error:
        raise FacevetError(
            f"The saved {name} is damaged, or from another version of facevet. Start anew."
        ) from error
