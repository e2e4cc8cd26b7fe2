"""One stream on the GPU, with its kernels and buffers, and counts of what goes over it."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import BackendError, DeviceLostError
from pc_perception.runtime.gpu.libraries import primary_context
from pc_perception.runtime.gpu.source import signatures

THREADS_PER_BLOCK = 256
# A buffer grows by more than is asked for, so that scans of varying size soon stop growing it.
GROWTH = 1.25


class Device:
    """Use it only within `running`. Device memory is passed around as plain addresses."""

    def __init__(self) -> None:
        self._cuda, gpu, self._context = primary_context()
        self.name: str = gpu.name()
        self.architecture = "sm_{}{}".format(*gpu.compute_capability())
        self.versions = f"CUDA {self._cuda.get_version()}, driver {self._cuda.get_driver_version()}"
        self.counts = Counter[str]()
        self._stream: Any = None
        self._kernels: dict[str, Any] = {}
        self._buffers: dict[Hashable, tuple[Any, int]] = {}
        self._pinned: dict[Hashable, Array] = {}
        self._events: list[Any] = []
        self._marks: list[str] = []

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make the context this thread's. It is always popped: one left at exit aborts Python."""
        self._context.push()
        try:
            yield
        finally:
            self._context.pop()

    @contextmanager
    def running(self) -> Iterator[None]:
        """As `current`, counting from zero, and telling a failed cloud from a lost context."""
        try:
            with self.current():
                self.counts.clear()
                self._marks.clear()
                self._stream = self._stream or self._cuda.Stream()
                self.mark("start")
                yield
        except (self._cuda.Error, BackendError) as error:
            try:
                with self.current():
                    self._context.synchronize()  # fails for good after a fault in a kernel
            except self._cuda.Error:
                raise DeviceLostError(f"the CUDA context is lost: {error}") from error
            if isinstance(error, BackendError):
                raise
            raise BackendError(f"CUDA failed: {error}") from error

    @property
    def stream_handle(self) -> int:
        """For TensorRT."""
        return int(self._stream.handle)

    @property
    def allocated_bytes(self) -> int:
        """In buffers, TensorRT's scratch memory among them."""
        return sum(size for _, size in self._buffers.values())

    def load_kernels(self, cubin: bytes) -> None:
        """Load `source.compile_kernels`' result."""
        module = self._cuda.module_from_buffer(cubin)
        for name, formats in signatures().items():
            self._kernels[name] = module.get_function(name).prepare(formats)

    def launch(
        self, name: str, threads: int, *arguments: Any, per_block: int = THREADS_PER_BLOCK
    ) -> None:
        """Enqueue a kernel on at least that many threads."""
        self.counts["launches"] += 1
        grid = (-(-threads // per_block), 1)
        self._kernels[name].prepared_async_call(grid, (per_block, 1, 1), self._stream, *arguments)

    def buffer(self, name: Hashable, size: int) -> int:
        """The address of `size` bytes, aligned to 256. They are not initialised."""
        memory, held = self._buffers.get(name, (None, 0))
        if memory is None or held < size:
            if memory is not None:
                self.synchronise()  # work in the stream may still use it
                self._buffers.pop(name)[0].free()
            held = max(int(size * GROWTH), 4)
            self._buffers[name] = (self._cuda.mem_alloc(held), held)
        return int(self._buffers[name][0])

    def zeros(self, name: Hashable, size: int) -> int:
        """As `buffer`, cleared."""
        address = self.buffer(name, size)
        self.counts["launches"] += 1
        self._cuda.memset_d8_async(address, 0, size, self._stream)
        return address

    def upload(self, name: Hashable, array: Array) -> int:
        """Copy to a buffer. The name must not be uploaded to again before a synchronisation."""
        staged, address = self._staging(name, array.nbytes), self.buffer(name, array.nbytes)
        staged[:] = array.reshape(-1).view(np.uint8)
        self.counts["bytes_up"] += array.nbytes
        self._cuda.memcpy_htod_async(address, staged, self._stream)
        return address

    def download(self, address: int, size: int, stage: str | None = None) -> Array:
        """Wait for the stream, and return bytes that are valid until the next download."""
        staged = self._staging("download", size)
        self.counts["bytes_down"] += size
        self._cuda.memcpy_dtoh_async(staged, address, self._stream)
        if stage:
            self.mark(stage)
        self.synchronise()
        return staged

    def synchronise(self) -> None:
        """Wait for the stream."""
        self.counts["synchronisations"] += 1
        self._stream.synchronize()

    def mark(self, stage: str) -> None:
        """Charge the stream's work since the last mark to a stage."""
        if len(self._marks) == len(self._events):
            self._events.append(self._cuda.Event())
        self._events[len(self._marks)].record(self._stream)
        self._marks.append(stage)

    def stage_ms(self) -> dict[str, float]:
        """By the GPU's own clock. Every mark must have been waited for."""
        times: dict[str, float] = {}
        for stage, before, after in zip(
            self._marks[1:], self._events, self._events[1:], strict=False
        ):
            times[stage] = times.get(stage, 0.0) + after.time_since(before)
        return times

    def release(self) -> None:
        """Free everything. pycuda can do that only while the context is current."""
        for held in (self._kernels, self._buffers, self._pinned, self._events):
            held.clear()
        self._stream = None

    def _staging(self, name: Hashable, size: int) -> Array:
        if name not in self._pinned or len(self._pinned[name]) < size:
            self._pinned[name] = self._cuda.pagelocked_empty(int(size * GROWTH) + 1, np.uint8)
        return self._pinned[name][:size]
