"""Builds the dense stages' TensorRT engines. One path serves TensorRT 10.3, 10.13 and 11."""

import copy
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from pc_perception.errors import BackendError
from pc_perception.runtime.plan import Step

# A stage with more rows runs in pieces of this many. It is a multiple of `ROW_STEP`.
MAX_ROWS = 65_536
# Each level's bucket for a 64-beam scan, for which the engines are tuned.
_USUAL_ROWS = (56_320, 27_520, 11_264, 4_352, 1_536)
_WORKSPACE_BYTES = 256 << 20
_logger = logging.getLogger(__name__)


@cache
def tensorrt_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given, so there is one. `errors` collects."""

    class Logger(trt.ILogger):
        def __init__(self) -> None:
            trt.ILogger.__init__(self)
            self.errors: list[str] = []

        def log(self, severity: Any, message: str) -> None:
            if severity in (trt.ILogger.Severity.INTERNAL_ERROR, trt.ILogger.Severity.ERROR):
                self.errors[:] = [*self.errors[-4:], message]
            elif severity == trt.ILogger.Severity.WARNING:
                _logger.warning("TensorRT: %s", message)

    return Logger()


@contextmanager
def signals_held() -> Iterator[None]:
    """Put off Ctrl-C: raised within the logger, TensorRT would swallow it."""
    is_main = threading.current_thread() is threading.main_thread()
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: held.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for received in held:
            signal.raise_signal(received)


def check(trt: Any, succeeded: Any, action: str) -> None:
    """TensorRT reports failure by its return value, and the cause to the logger."""
    errors = tensorrt_logger(trt).errors
    if succeeded is None or succeeded is False:
        causes, errors[:] = "; ".join(errors) or "no cause given", []
        raise BackendError(f"TensorRT cannot {action}: {causes}")


def in_half_precision(stage: onnx.ModelProto) -> onnx.ModelProto:
    """The stage in float16 throughout: a strongly typed engine has the file's types."""
    half = copy.deepcopy(stage)
    graph = half.graph
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(
                numpy_helper.from_array(
                    numpy_helper.to_array(tensor).astype(np.float16), tensor.name
                )
            )
    for value in (*graph.input, *graph.output):
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    return half


class EngineBuilder:
    """A model's stages share one of TensorRT's builders, and what it has timed for them."""

    def __init__(self, trt: Any, precision: str) -> None:
        self._trt = trt
        self._precision = precision
        with signals_held():
            self._builder = trt.Builder(tensorrt_logger(trt))
        self._timings: Any = None

    def build(self, step: Step) -> bytes:
        """The serialised engine, for any number of rows up to `MAX_ROWS`."""
        assert step.stage is not None
        trt = self._trt
        builder = self._builder
        stage = in_half_precision(step.stage) if self._precision == "fp16" else step.stage
        flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
        with signals_held():
            network = builder.create_network(flags)
            parser = trt.OnnxParser(network, tensorrt_logger(trt))
            if not parser.parse(stage.SerializeToString()):
                causes = "; ".join(str(parser.get_error(k)) for k in range(parser.num_errors))
                raise BackendError(f"TensorRT cannot parse a stage: {causes}")
            self._check_precision(network)
            engine = builder.build_serialized_network(network, self._config(stage, step.level))
        check(trt, engine, "build a stage")
        return bytes(engine)

    def _check_precision(self, network: Any) -> None:
        trt = self._trt
        layers = map(network.get_layer, range(network.num_layers))
        types = {x.get_output(0).dtype for x in layers if x.type == trt.LayerType.MATRIX_MULTIPLY}
        if types - {trt.float16 if self._precision == "fp16" else trt.float32}:
            raise BackendError(f"TensorRT would multiply in {types}, and not in {self._precision}")

    def _config(self, stage: onnx.ModelProto, level: int) -> Any:
        trt = self._trt
        builder = self._builder
        config = builder.create_builder_config()
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
        config.clear_flag(trt.BuilderFlag.TF32)  # on by default, and only as exact as fp16
        if self._timings is None:
            self._timings = config.create_timing_cache(b"")
        config.set_timing_cache(self._timings, False)
        profile = builder.create_optimization_profile()
        usual = min(_USUAL_ROWS[level], MAX_ROWS)
        for value in stage.graph.input:
            width = value.type.tensor_type.shape.dim[1].dim_value
            profile.set_shape(value.name, (1, width), (usual, width), (MAX_ROWS, width))
        config.add_optimization_profile(profile)
        return config
