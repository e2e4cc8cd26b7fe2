"""The CUDA operators, with TensorRT engines for the dense stages."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

from pc_perception.runtime.gpu import builder
from pc_perception.runtime.gpu.builder import check, tensorrt_logger
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.edges import EdgeOperators
from pc_perception.runtime.gpu.operators import Tensor
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.plan import Step

KERNELS = "kernels.cubin"
_COUNTED = ("launches", "engine_calls", "synchronisations", "bytes_up", "bytes_down")


def engine_name(step: Step) -> str:
    """A stage's key among the built files."""
    return f"{step.outputs[0]}.engine"


class GpuBackend(EdgeOperators):
    """Implements `executor.Backend`, from the kernels and engines in `built`."""

    name = "tensorrt"

    def __init__(self, trt: Any, built: Mapping[str, bytes], threads: int) -> None:
        super().__init__(Device())
        self._trt, self._built, self.host = trt, built, Workspace(threads)
        # TensorRT's objects, which must be destroyed in reverse and while the context is current.
        self._owned: list[Any] = []
        self._scratch_bytes = 0
        self._finalizer = weakref.finalize(self, _release, self.device, self._owned)
        with self.device.running():
            self.device.load_kernels(built[KERNELS])
            self._owned.append(trt.Runtime(tensorrt_logger(trt)))

    def running(self) -> AbstractContextManager[None]:
        return self.device.running()

    def load_stage(self, step: Step) -> Callable[[list[Tensor], list[Tensor]], None]:
        trt, owned = self._trt, self._owned
        owned.append(owned[0].deserialize_cuda_engine(self._built[engine_name(step)]))
        check(trt, owned[-1], "load an engine")
        self._scratch_bytes = max(self._scratch_bytes, owned[-1].device_memory_size_v2)
        owned.append(
            owned[-1].create_execution_context(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
        )
        check(trt, owned[-1], "make an execution context")
        return partial(self._run_stage, step, len(owned) - 1)

    def _run_stage(
        self, step: Step, index: int, inputs: list[Tensor], outputs: list[Tensor]
    ) -> None:
        trt, context, rows = self._trt, self._owned[index], outputs[0].rows
        # The stages run in turn, so they share one scratch buffer.
        context.set_device_memory(
            self.device.buffer("scratch", self._scratch_bytes), self._scratch_bytes
        )
        for first in range(0, rows, builder.MAX_ROWS):
            for name, tensor in zip(step.inputs, inputs, strict=True):
                shape = (min(rows - first, builder.MAX_ROWS), tensor.width)
                check(trt, context.set_input_shape(name, shape), "take a stage's shape")
            for name, tensor in zip(step.inputs + step.outputs, inputs + outputs, strict=True):
                address = tensor.address + 4 * first * tensor.width
                check(trt, context.set_tensor_address(name, address), "take a tensor's address")
            self.device.counts["engine_calls"] += 1
            check(trt, context.execute_async_v3(self.device.stream_handle), "run a stage")

    def mark(self, stage: str) -> None:
        if stage != "label":  # that one is marked before its download is waited for
            self.device.mark(stage)

    def stage_ms(self) -> dict[str, float]:
        return self.device.stage_ms()

    def counters(self) -> dict[str, int]:
        counts = {name: self.device.counts[name] for name in _COUNTED}
        return counts | {"device_bytes": self.device.allocated_bytes}

    def close(self) -> None:
        self._finalizer()
        self.host.close()


def _release(device: Device, owned: list[Any]) -> None:
    with suppress(Exception), device.current():  # a lost context has nothing left to free
        while owned:
            owned.pop()
        device.release()
