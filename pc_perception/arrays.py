"""Array type names, and the decorator that compiles a loop over arrays."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile with numba on first call, cache on disk, and run without the GIL.

    Sums may be reordered, which vectorises them. NaN and infinity keep their meaning.
    """
    import numba

    options = {"nogil": True, "cache": True, "error_model": "numpy"}
    return cast(_Function, numba.njit(fastmath={"contract", "reassoc", "nsz"}, **options)(function))
