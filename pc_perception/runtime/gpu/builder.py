"""Builds a dense stage's TensorRT engine. One path serves TensorRT 10.3, 10.13 and 11."""

import copy
import logging
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pc_perception.errors import BackendError
from pc_perception.runtime.plan import Step

# A stage with more rows runs in pieces of this many. As a multiple of 64 it keeps them aligned.
MAX_ROWS = 65_536
# What each level holds of a 64-beam scan, for which the engines are tuned.
_USUAL_ROWS = (45_000, 22_000, 9_000, 3_500, 1_200)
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


def check(trt: Any, succeeded: Any, action: str) -> None:
    """TensorRT reports failure by its return value, and the cause to the logger."""
    errors = tensorrt_logger(trt).errors
    if succeeded is None or succeeded is False:
        causes, errors[:] = "; ".join(errors) or "no cause given", []
        raise BackendError(f"TensorRT cannot {action}: {causes}")


def in_half_precision(stage: onnx.ModelProto) -> onnx.ModelProto:
    """The stage in float16, between casts: a strongly typed engine has the file's types."""
    half = copy.deepcopy(stage)
    graph = half.graph
    for tensor in graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(
                numpy_helper.from_array(
                    numpy_helper.to_array(tensor).astype(np.float16), tensor.name
                )
            )
    inner = {value.name: f"{value.name}_half" for value in (*graph.input, *graph.output)}
    nodes = [
        helper.make_node("Cast", [v.name], [inner[v.name]], to=onnx.TensorProto.FLOAT16)
        for v in graph.input
    ]
    for node in map(copy.deepcopy, graph.node):
        node.input[:] = [inner.get(name, name) for name in node.input]
        node.output[:] = [inner.get(name, name) for name in node.output]
        nodes.append(node)
    nodes += [
        helper.make_node("Cast", [inner[v.name]], [v.name], to=onnx.TensorProto.FLOAT)
        for v in graph.output
    ]
    del graph.node[:]
    graph.node.extend(nodes)
    return half


def build_engine(trt: Any, step: Step, precision: str) -> bytes:
    """The serialised engine, for any number of rows up to `MAX_ROWS`."""
    assert step.stage is not None
    logger, stage = (
        tensorrt_logger(trt),
        in_half_precision(step.stage) if precision == "fp16" else step.stage,
    )
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(stage.SerializeToString()):
        causes = "; ".join(str(parser.get_error(k)) for k in range(parser.num_errors))
        raise BackendError(f"TensorRT cannot parse a stage: {causes}")
    layers = map(network.get_layer, range(network.num_layers))
    types = {x.get_output(0).dtype for x in layers if x.type == trt.LayerType.MATRIX_MULTIPLY}
    if types - {trt.float16 if precision == "fp16" else trt.float32}:
        raise BackendError(f"TensorRT would multiply in {types}, and not in {precision}")
    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    config.clear_flag(trt.BuilderFlag.TF32)  # on by default, and only as exact as fp16
    for value in stage.graph.input:
        width = value.type.tensor_type.shape.dim[1].dim_value
        usual = min(_USUAL_ROWS[step.level], MAX_ROWS)
        profile.set_shape(value.name, (1, width), (usual, width), (MAX_ROWS, width))
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    check(trt, engine, "build a stage")
    return bytes(engine)
