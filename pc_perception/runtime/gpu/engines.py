"""A dense stage's engine, on the device's buffers."""

from functools import partial
from typing import Any, NamedTuple

from pc_perception.arrays import ceil_div
from pc_perception.runtime.gpu import builder
from pc_perception.runtime.gpu.buckets import whole_steps
from pc_perception.runtime.gpu.builder import check
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.operators import Tensor
from pc_perception.runtime.plan import Step


class _Piece(NamedTuple):
    rows: int
    widths: tuple[int, ...]
    addresses: tuple[int, ...]
    scratch: int


class Engines:
    """All of a model's. Use them, and `release` them, while the context is current."""

    def __init__(self, trt: Any, device: Device) -> None:
        self._trt = trt
        self._device = device
        self._runtime = trt.Runtime(builder.tensorrt_logger(trt))
        self._steps: list[Step] = []
        self._engines: list[Any] = []
        self._contexts: list[Any] = []
        self._bound: dict[int, _Piece] = {}
        # The stages run in turn, so they share one scratch buffer.
        self._scratch_bytes = 1

    def load(self, step: Step, serialised: bytes) -> int:
        """Returns the engine's number."""
        trt = self._trt
        with builder.signals_held():
            engine = self._runtime.deserialize_cuda_engine(serialised)
            check(trt, engine, "load an engine")
            self._engines.append(engine)
            strategy = trt.ExecutionContextAllocationStrategy.USER_MANAGED
            self._contexts.append(engine.create_execution_context(strategy))
        check(trt, self._contexts[-1], "make an execution context")
        self._scratch_bytes = max(self._scratch_bytes, engine.device_memory_size_v2)
        self._steps.append(step)
        return len(self._steps) - 1

    def note(self, number: int, inputs: list[Tensor], outputs: list[Tensor]) -> None:
        """Note a stage's calls. Its pieces are of one shape, so the last may overlap."""
        tensors = inputs + outputs
        rows = whole_steps(outputs[0].rows)
        each = whole_steps(ceil_div(rows, ceil_div(rows, builder.MAX_ROWS)))
        widths = tuple(tensor.width for tensor in inputs)
        scratch = self._device.buffer("scratch", self._scratch_bytes)
        for start in range(0, rows, each):
            addresses = tuple(tensor.row_address(min(start, rows - each)) for tensor in tensors)
            piece = _Piece(each, widths, addresses, scratch)
            call = partial(self._run, number, piece, self._device.stream_handle)
            self._device.noted.add("engine_calls", call)

    def _run(self, number: int, piece: _Piece, stream: int) -> None:
        if self._bound.get(number) is not piece:
            self._bind(number, piece)
        context = self._contexts[number]
        if not context.execute_async_v3(stream):
            check(self._trt, False, "run a stage")

    def _bind(self, number: int, piece: _Piece) -> None:
        trt = self._trt
        context = self._contexts[number]
        step = self._steps[number]
        before = self._bound.pop(number, None)
        if before is None or before.rows != piece.rows:  # the next call is then a slow one
            self._device.counts["shape_changes"] += 1
            for name, width in zip(step.inputs, piece.widths, strict=True):
                check(trt, context.set_input_shape(name, (piece.rows, width)), "take a shape")
        context.set_device_memory(piece.scratch, self._scratch_bytes)
        for name, address in zip(step.inputs + step.outputs, piece.addresses, strict=True):
            check(trt, context.set_tensor_address(name, address), "take a tensor's address")
        self._bound[number] = piece

    def release(self) -> None:
        """In the reverse of the order in which they were made."""
        self._contexts.clear()
        self._engines.clear()
        self._runtime = None
