"""The registry. Every module here is a method, named as recipes name it, with `_` for `-`."""

import pkgutil
from importlib import import_module

from facevet.core.errors import RecipeError
from facevet.learning.contract import Method


def method_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def load_method(name: str) -> Method:
    if name not in method_names():
        raise RecipeError(f"method: {name!r} is unknown. Use one of {', '.join(method_names())}.")
    return import_module(f"{__name__}.{name.replace('-', '_')}").METHOD
