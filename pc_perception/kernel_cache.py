"""A cache of compiled kernels that is never stale, and never stops a start."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from llvmlite.binding import parse_bitcode
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

_fillers: list[Callable[[], object]] = []


@contextmanager
def filled_by(filler: Callable[[], object]) -> Iterator[None]:
    """Meanwhile, the first kernel that the cache lacks calls `filler`, and then looks again."""
    _fillers.append(filler)
    try:
        yield
    finally:
        _fillers.clear()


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

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        """Keep the kernel's LLVM module as bitcode, which is far smaller.

        It is needed only to compile another kernel that calls this one.
        """
        compiled = super().rebuild(target_context, payload)
        _name, _kind, (_object_code, bitcode) = payload[0]
        compiled.library._shared_module = None
        compiled.library._get_module_for_linking = partial(parse_bitcode, bitcode)
        return compiled


class KernelCache(FunctionCache):
    """numba's, keyed on all of the package's sources. What cannot be read is compiled again."""

    _impl_class = _Entries

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _digest_of_sources()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        while (found := self._look_up(sig, target_context)) is None and _fillers:
            _fillers.pop()()
        return found

    def _look_up(self, sig: Any, target_context: Any) -> Any:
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
