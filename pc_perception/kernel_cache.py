"""A cache of compiled kernels that is never stale, and never stops a start."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys


@cache
def _digest_of_sources() -> str:
    """A kernel holds the constants and helpers of other files, which numba's own stamp misses."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _Entries(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> tuple[object, ...]:
        """Without the Python globals of the functions that a kernel calls, which it never reads.

        To restore those, numba would import its own modules of array functions, and SciPy.
        """
        *parts, _environments = super().reduce(cres)
        return (*parts, ())


class KernelCache(FunctionCache):
    """numba's, keyed on all of the package's sources. What cannot be read is compiled again."""

    _impl_class = _Entries

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest_of_sources()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba's own first imports all that it can compile, which takes a third of a start.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a file that a power cut has damaged can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(sig, data)
