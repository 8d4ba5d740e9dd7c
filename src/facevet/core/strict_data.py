"""Dataclasses that pydantic can validate, but that work without it.

A check with the bundled models needs only these, and pydantic would slow its start by a quarter.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Self,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
)

if TYPE_CHECKING:
    from pydantic import ConfigDict, GetCoreSchemaHandler, TypeAdapter


class _AsJsonValue:
    def __get_pydantic_core_schema__(self, _: Any, handler: "GetCoreSchemaHandler") -> Any:
        import pydantic

        # Used directly, the recursive type would not take over a dataclass's settings.
        finite = pydantic.TypeAdapter(pydantic.JsonValue, config={"allow_inf_nan": False})
        check = pydantic.AfterValidator(finite.validate_python)
        return handler.generate_schema(Annotated[Any, check])


JsonValue = Annotated[Any, _AsJsonValue()]
"""Pydantic's type of that name, which is imported only to validate."""


def ruled(*, default: Any = MISSING, **rules: Any) -> Any:
    """A field with the `rules` of pydantic's `Field`, such as `ge=0`."""
    return field(default=default, metadata=rules)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field, ruled))
class StrictData:
    """As strict as `schema.Strict` when it is read or written, but not when code makes one."""

    __pydantic_config__: ClassVar["ConfigDict"] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "revalidate_instances": "always",
    }

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def checked(cls, fields: Any) -> Self:
        """Raises pydantic's `ValidationError`, which is a `ValueError`."""
        return cls._adapter().validate_python(fields)

    @classmethod
    def trusted(cls, fields: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`, only for files that ship with facevet."""
        return cls(**{key: _built(cls.__annotations__[key], one) for key, one in fields.items()})

    def to_dict(self) -> dict[str, Any]:
        return self._adapter().dump_python(self.checked(self), mode="json")

    def to_json(self, indent: int | None = None) -> str:
        return self._adapter().dump_json(self.checked(self), indent=indent).decode()

    @classmethod
    def _adapter(cls) -> "TypeAdapter[Any]":
        from facevet.core.schema import adapter_for

        return adapter_for(cast(Any, cls))


def _built(kind: Any, value: Any) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _built(parts[0], value)
    if origin is tuple:
        return tuple(_built(parts[0], one) for one in value)
    if origin is dict:
        return {key: _built(parts[1], one) for key, one in value.items()}
    return kind.trusted(value) if hasattr(kind, "trusted") else value
