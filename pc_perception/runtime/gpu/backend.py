"""The CUDA operators, with TensorRT engines for the dense stages.

A scan is one fixed sequence of calls and one wait. What differs between scans lies in memory, so
the sequence is noted once and then repeated, until a scan overflows its buckets.
"""

import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pc_perception.arrays import Array
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.runtime.gpu.buckets import NOTHING, Buckets, Sizes
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.edges import EdgeOperators
from pc_perception.runtime.gpu.engines import Engines
from pc_perception.runtime.gpu.operators import Tensor, Tiles
from pc_perception.runtime.gpu.sequence import Sequence
from pc_perception.runtime.gpu.transfer import Transfer
from pc_perception.runtime.host.blocks import Blocks
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.plan import Step

KERNELS = "kernels.cubin"
# Timing the stages takes more calls to the driver than half of the work does.
TIMED_EVERY = 32

Steps = Callable[[Any], object]


def engine_name(step: Step) -> str:
    """A stage's key among the built files."""
    return f"{step.outputs[0]}.engine"


@dataclass
class _Prepared:
    """What scans share while the buckets stay. It holds page-locked memory."""

    transfer: Transfer | None = None
    sequence: Sequence | None = None


class GpuBackend(EdgeOperators):
    """Implements `executor.Backend`, from the kernels and engines in `built`."""

    name = "tensorrt"
    encodes = True

    def __init__(self, trt: Any, built: Mapping[str, bytes], precision: str, threads: int) -> None:
        super().__init__(Device(), precision)
        self.host = Workspace(threads)
        self._built = built
        self._buckets = Buckets()
        self._prepared = _Prepared()
        self._scans_untimed = 0
        self._stage_ms: dict[str, float] = {}
        self._put_ms = 0.0
        with self.device.running():
            self._engines = Engines(trt, self.device)
        self._finalizer = weakref.finalize(
            self, _release, self.device, self._engines, self._prepared
        )
        with self.device.running():
            self.device.load_kernels(built[KERNELS])

    def running(self) -> AbstractContextManager[None]:
        return self.device.running()

    def load_stage(self, step: Step) -> Callable[[list[Tensor], list[Tensor]], None]:
        return partial(self._engines.note, self._engines.load(step, self._built[engine_name(step)]))

    def run(
        self, cloud: RawCloud | Array | Blocks, steps: Steps, encoded: Array | None = None
    ) -> tuple[Array, Array]:
        if isinstance(cloud, Blocks):
            return self._run_blocks(cloud, steps)
        self._buckets.grow_for(Sizes(len(cloud), NOTHING.levels))
        while True:
            transfer = self._play(cloud, steps, returns_points=encoded is not None)
            sizes = transfer.sizes()
            if not self._buckets.grow_for(sizes):
                self._buckets.note(sizes)
                return transfer.take(encoded)

    def _play(self, cloud: RawCloud | Array, steps: Steps, *, returns_points: bool) -> Transfer:
        prepared = self._prepared
        # It is put back only if nothing fails.
        sequence, prepared.sequence = prepared.sequence, None
        if prepared.transfer is None or prepared.transfer.room != self._buckets.room:
            prepared.transfer = sequence = None
            prepared.transfer = Transfer(self.device, self._buckets.room)
        start = time.perf_counter()
        prepared.transfer.put(cloud, returns_points=returns_points)
        self._put_ms = 1e3 * (time.perf_counter() - start)
        if sequence is None or not sequence.can_repeat:
            sequence = self._noted(prepared.transfer, steps)
            self._scans_untimed = TIMED_EVERY
        self._scans_untimed += 1
        if self._scans_untimed >= TIMED_EVERY:
            self._stage_ms = self.device.play(sequence, timed=True)
            self._scans_untimed = 0
        else:
            self.device.play(sequence)
        prepared.sequence = sequence
        return prepared.transfer

    def _noted(self, transfer: Transfer, steps: Steps) -> Sequence:
        sequence = self.device.noted = Sequence()
        points = transfer.encode()
        self.mark("encode")
        steps(points)
        transfer.report(points)
        self.mark("label")
        return sequence

    def _run_blocks(self, blocks: Blocks, steps: Steps) -> tuple[Array, Array]:
        """The host makes their graphs, so no two scans have the same sequence."""
        count = len(blocks.point_voxel)
        levels = [blocks.rows(level) for level in range(len(blocks.starts))]
        room = Sizes(count, (*levels, *NOTHING.levels[len(levels) :]))
        transfer = Transfer(self.device, room)
        addresses: dict[tuple[str, int | None], int] = {
            ("job", None): transfer.put_count(count),
            ("owner", None): self.device.place(("owner", None), blocks.point_voxel),
        }
        steps(Tiles(room, transfer.results(), addresses))
        self._stage_ms = self.device.play(timed=True)
        return transfer.take()

    def mark(self, stage: str) -> None:
        self.device.noted.mark(stage)

    def stage_ms(self) -> dict[str, float]:
        """The GPU's times are those of the last scan that was timed."""
        return self._stage_ms | {"encode": self._stage_ms.get("encode", 0.0) + self._put_ms}

    def counters(self) -> dict[str, int]:
        return self.device.costs()

    def close(self) -> None:
        self._finalizer()
        self.host.close()


def _release(device: Device, engines: Engines, prepared: _Prepared) -> None:
    with suppress(Exception), device.current():  # a lost context has nothing left to free
        prepared.transfer = prepared.sequence = None
        engines.release()
        device.release()
