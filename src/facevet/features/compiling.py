"""How the loops that NumPy can't match are compiled."""

from collections.abc import Callable
from typing import TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Machine code that releases the GIL and is kept on disk.

    numba keeps it beside the source, or in the user's cache if the install is read-only. Where it
    can write to neither, as in a read-only container, each process compiles for itself.
    """
    try:
        return numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:
        return numba.njit(nogil=True, error_model="numpy")(function)
