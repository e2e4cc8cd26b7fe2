"""What a CPU operator runs with: threads, and memory that is reused from cloud to cloud."""

import math
import mmap
import os
from collections.abc import Hashable

import numpy as np
from numpy.typing import DTypeLike

from pc_perception.arrays import Array
from pc_perception.parallel import Crew


def available_cores() -> int:
    """Cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workspace(Crew):
    """A crew that also lends named buffers."""

    def __init__(self, threads: int = 1) -> None:
        super().__init__(threads)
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

    def close(self) -> None:
        """Stop the threads and release the buffers."""
        super().close()
        self._buffers.clear()
