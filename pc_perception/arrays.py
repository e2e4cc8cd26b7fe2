"""Array type names, offsets from counts, and the decorator that compiles a loop over arrays."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
    "no_cfunc_wrapper": True,
}


def starts_of(counts: Array, kind: DTypeLike = np.int64) -> Array:
    """(n + 1,) where each of n runs of those lengths starts, and where the last ends."""
    return np.append(0, counts.cumsum()).astype(kind)


def ceil_div(dividend: int, divisor: int) -> int:
    """The quotient, rounded up."""
    return -(-dividend // divisor)


def inner_kernel(function: _Function, **options: bool) -> _Function:
    """As `kernel`, for one that only kernels call. It is cached within them."""
    import numba

    return cast(_Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function))


def inlined(function: _Function) -> _Function:
    """As `kernel`, for a helper of an inner loop that is too large to be inlined unasked."""
    return inner_kernel(function, forceinline=True, _nrt=False)


def kernel(function: _Function) -> _Function:
    """Compile with numba on first call, cache on disk, and run without the GIL.

    Sums may be reordered, which vectorises them. NaN and infinity keep their meaning.
    """
    import numba

    from pc_perception.kernel_cache import KernelCache

    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # there is nowhere to write, so it is compiled at each start
        compiled._cache = KernelCache(function)
    return cast(_Function, compiled)
