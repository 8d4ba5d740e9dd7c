"""Methods by name: the entry points of `facevet.methods`, among them those in `facevet.learning`.

A module that is put in this folder and holds a `METHOD` needs no entry point. Its name is the
method's, with `_` for `-`.
"""

import pkgutil

from facevet.core.errors import RecipeError
from facevet.core.plugins import Plugins
from facevet.learning.contract import Method

_MODULES = [module.name for module in pkgutil.iter_modules(__path__)]
_METHODS: Plugins[Method] = Plugins(
    "facevet.methods",
    "method",
    accepts=lambda found: isinstance(found, Method),
    error=RecipeError,
    local={name.replace("_", "-"): f"{__name__}.{name}:METHOD" for name in _MODULES},
)

method_names = _METHODS.names
load_method = _METHODS.load
