"""One stream on the GPU, with its kernels and buffers, and counts of what goes over it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from pc_perception.arrays import Array, ceil_div
from pc_perception.errors import BackendError, DeviceLostError
from pc_perception.runtime.gpu.libraries import primary_context
from pc_perception.runtime.gpu.sequence import Sequence
from pc_perception.runtime.gpu.source import signatures

THREADS_PER_BLOCK = 256
_COUNTED = (
    "launches",
    "clears",
    "copies",
    "engine_calls",
    "synchronisations",
    "events",
    "shape_changes",
    "allocations",
    "bytes_up",
    "bytes_down",
)
# pycuda sets a launch's block shape in a call of its own. Events count when recorded and when read.
_DRIVER_CALLS = {"launches": 2, "clears": 1, "copies": 1, "synchronisations": 1, "events": 1}
_CONTEXT_CALLS = 2


class Device:
    """Use it only within `running`. Device memory is passed around as plain addresses.

    Launches, clears and copies are only noted in `noted`. They are made when that is played.
    """

    def __init__(self) -> None:
        self._cuda, gpu, self._context = primary_context()
        self.name: str = gpu.name()
        self.architecture = "sm_{}{}".format(*gpu.compute_capability())
        self.versions = f"CUDA {self._cuda.get_version()}, driver {self._cuda.get_driver_version()}"
        self.counts = Counter[str]()
        self.noted = Sequence()
        self._stream: Any = None
        self._kernels: dict[str, Any] = {}
        self._buffers: dict[Hashable, tuple[Any, int]] = {}
        self._pinned: dict[Hashable, tuple[Array, int]] = {}
        # Outgrown memory, which noted calls may still use.
        self._retired: list[object] = []
        self._events: list[Any] = []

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
                self.noted = Sequence()
                self._stream = self._stream or self._cuda.Stream()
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

    def costs(self) -> dict[str, int]:
        """Since `running` was entered. `driver_calls` leaves out allocations and TensorRT's."""
        calls = sum(self.counts[name] * each for name, each in _DRIVER_CALLS.items())
        return {name: self.counts[name] for name in _COUNTED} | {
            "driver_calls": calls + _CONTEXT_CALLS,
            "device_bytes": sum(size for _, size in self._buffers.values()),
        }

    def load_kernels(self, cubin: bytes) -> None:
        """Load `source.compile_kernels`' result."""
        module = self._cuda.module_from_buffer(cubin)
        for name, formats in signatures().items():
            self._kernels[name] = module.get_function(name).prepare(formats)

    def launch(
        self, name: str, threads: int, *arguments: int | bytes, per_block: int = THREADS_PER_BLOCK
    ) -> None:
        """Note a kernel on at least that many threads."""
        shape = ((ceil_div(threads, per_block), 1), (per_block, 1, 1))
        call = partial(self._kernels[name].prepared_async_call, *shape, self._stream, *arguments)
        self.noted.add("launches", call)

    def buffer(self, name: Hashable, size: int) -> int:
        """The address of `size` bytes, aligned to 256. They are not initialised."""
        return int(self._at_least(self._buffers, name, size, self._cuda.mem_alloc))

    def zeros(self, name: Hashable, size: int) -> int:
        """As `buffer`, cleared."""
        address = self.buffer(name, size)
        self.noted.add(
            "clears", partial(self._cuda.memset_d8_async, address, 0, size, self._stream)
        )
        return address

    def pinned(self, name: Hashable, size: int) -> Array:
        """Page-locked bytes of the host, which kernels can reach at their `mapped_address`."""
        flags = self._cuda.host_alloc_flags.DEVICEMAP
        allocate = partial(self._cuda.pagelocked_empty, dtype=np.uint8, mem_flags=flags)
        return self._at_least(self._pinned, name, size, allocate)[:size]

    def mapped_address(self, name: Hashable) -> int:
        """Of what `pinned` has returned."""
        memory: Any = self._pinned[name][0]
        return int(memory.base.get_device_pointer())

    def upload(self, name: Hashable, pinned: Array, size: int = 0) -> int:
        """Note a copy to a buffer of at least `size`. It takes what `pinned` holds when played."""
        address = self.buffer(name, max(size, pinned.nbytes))
        self.noted.add(
            "copies", partial(self._cuda.memcpy_htod_async, address, pinned, self._stream)
        )
        self.noted.counts["bytes_up"] += pinned.nbytes
        return address

    def place(self, name: Hashable, array: Array, size: int = 0) -> int:
        """As `upload`, from any array. A name serves once in a sequence."""
        pinned = self.pinned(name, array.nbytes)
        pinned[:] = array.reshape(-1).view(np.uint8)
        return self.upload(name, pinned, size)

    def download(self, address: int, pinned: Array) -> None:
        """Note a copy to the host."""
        self.noted.add(
            "copies", partial(self._cuda.memcpy_dtoh_async, pinned, address, self._stream)
        )
        self.noted.counts["bytes_down"] += pinned.nbytes

    def play(self, sequence: Sequence | None = None, *, timed: bool = False) -> dict[str, float]:
        """Make the calls of a sequence, by default those noted, and wait for them.

        If `timed`, returns each stage's milliseconds by the GPU's own clock.
        """
        if sequence is None:
            sequence, self.noted = self.noted, Sequence()
        stages = sequence.stages
        events = self._some_events(len(stages) + 1) if timed else []
        for index, stage in enumerate(stages):
            if timed:
                events[index].record(self._stream)
            for call in stage.calls:
                call()
        if timed:
            events[-1].record(self._stream)
        self._stream.synchronize()
        self.counts.update(sequence.counts, synchronisations=1)
        self.counts["events"] += len(events) + len(stages) * timed
        sequence.can_repeat = not self._retired
        self._retired.clear()
        times = Counter[str]()
        for stage, before, after in zip(stages, events, events[1:], strict=False):
            times[stage.name] += after.time_since(before)
        return dict(times)

    def release(self) -> None:
        """Free everything. pycuda can do that only while the context is current."""
        for held in (self._kernels, self._buffers, self._pinned, self._retired, self._events):
            held.clear()
        self.noted = Sequence()
        self._stream = None

    def _some_events(self, count: int) -> list[Any]:
        self._events += [self._cuda.Event() for _ in range(len(self._events), count)]
        return self._events[:count]

    def _at_least(
        self,
        held: dict[Hashable, tuple[Any, int]],
        name: Hashable,
        size: int,
        allocate: Callable[[int], Any],
    ) -> Any:
        if name not in held or held[name][1] < size:
            if name in held:
                self._retired.append(held.pop(name)[0])
            self.counts["allocations"] += 1
            held[name] = (allocate(size), size)
        return held[name][0]
