"""What a CPU operator runs with: threads, and memory that is reused from cloud to cloud."""

import math
import mmap
import os
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
from numpy.typing import DTypeLike

from pc_perception.arrays import Array

# Below this many rows, waking a thread takes longer than the work that it would take over.
_MIN_ROWS_PER_PART = 256


def available_cores() -> int:
    """Cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workspace:
    """Splits rows over threads that sleep when idle, and lends named buffers."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), thread_name_prefix="pc_perception")
        self._buffers: dict[Hashable, Array] = {}

    def buffer(self, name: Hashable, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """An uninitialised array, valid until the same name is asked for again."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = self._buffers.get(name)
        if memory is None or len(memory) < size:
            # Not from malloc: room to grow costs nothing here, and an outgrown buffer is returned.
            pages = mmap.mmap(-1, size + size // 2 + 1, mmap.MAP_PRIVATE)
            memory = self._buffers[name] = np.frombuffer(pages, np.uint8)
        return np.ndarray(shape, dtype, memory)

    def parts(self, rows: int) -> int:
        """Into how many ranges `split` cuts that many rows."""
        return max(1, min(self.threads, rows // _MIN_ROWS_PER_PART))

    def split(self, rows: int, work: Callable[[int, int, int], object]) -> None:
        """Call `work(part, first_row, end_row)` on ranges that cover the rows, in parallel."""
        parts = self.parts(rows)
        ranges = [(k, rows * k // parts, rows * (k + 1) // parts) for k in range(parts)]
        futures = [self._pool.submit(work, *arguments) for arguments in ranges[1:]]
        try:
            work(*ranges[0])
            for future, arguments in zip(futures, ranges[1:], strict=True):
                # Do not wait for a thread that is not awake, as on a busy machine or after a fork.
                if future.cancel():
                    work(*arguments)
                else:
                    future.result()
        except BaseException:
            wait([future for future in futures if not future.cancel()])
            raise

    def close(self) -> None:
        """Stop the threads and release the buffers."""
        self._pool.shutdown()
        self._buffers.clear()
