"""Writes a network as one ONNX file, in which the scene's operators are custom nodes."""

import copy
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_linear_bn_eval

from pc_perception.classes import Classes
from pc_perception.files.atomic import atomic_output
from pc_perception.nn.street import Dense, Street
from pc_perception.runtime.geometry import FEATURE_WIDTH
from pc_perception.runtime.model import describe
from pc_perception.runtime.plan import DOMAIN

_OPSET = 18
_IR_VERSION = 8
# Tracing takes these for the row counts of the levels and of the points. They become symbols after.
_ROWS = (1009, 1013, 1019, 1021, 1031)
_POINTS = 1033


def _node(operator: str, level: int, inputs: list[Tensor], width: int | None = None) -> Tensor:
    """A custom node. Without a width it yields a structure that only its back end can read."""
    shape, dtype = ((1,), torch.int32) if width is None else ((_ROWS[level], width), torch.float32)
    name = f"{DOMAIN}::{operator}"
    return torch.onnx.ops.symbolic(
        name, inputs, {"level": level}, dtype=dtype, shape=shape, version=1
    )


class _SymbolicScene:
    def __init__(self, points: Tensor) -> None:
        self.tiles = _node("Tile", 0, [points])
        self._graphs: dict[int, Tensor] = {}

    def features(self) -> Tensor:
        return _node("VoxelFeatures", 0, [self.tiles], FEATURE_WIDTH)

    def diffconv(self, level: int, packed: Tensor, directions: Tensor) -> Tensor:
        if level not in self._graphs:
            self._graphs[level] = _node("BallQuery", level, [self.tiles])
        inputs = [self._graphs[level], packed, directions]
        return _node("DiffConv", level, inputs, 3 * directions.shape[1])

    def pool(self, level: int, fine: Tensor) -> Tensor:
        return _node("Pool", level, [self.tiles, fine], fine.shape[1])

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        return _node("Unpool", level, [self.tiles, coarse, skip], skip.shape[1])


class _Whole(nn.Module):
    def __init__(self, network: Street) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).cpu().eval()
        for module in list(self.network.modules()):
            if isinstance(module, Dense):
                linear: Any = module[0]
                norm: Any = module[1]
                module[0], module[1] = fuse_linear_bn_eval(linear, norm), nn.Identity()

    def forward(self, points: Tensor) -> tuple[Tensor, ...]:
        scene = _SymbolicScene(points)
        inputs = [scene.tiles, self.network(scene)]
        kinds, shapes = (torch.uint8, torch.float32), ((_POINTS,), (_POINTS,))
        name = f"{DOMAIN}::Label"
        return tuple(
            torch.onnx.ops.symbolic_multi_out(name, inputs, dtypes=kinds, shapes=shapes, version=1)
        )


def export(network: Street, classes: Classes, path: Path, about: dict[str, Any]) -> None:
    """Write the model file. `about` goes into its metadata."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            _Whole(network).eval(),
            (torch.zeros(_POINTS, 4, dtype=torch.int32),),
            input_names=["points"],
            output_names=["labels", "confidence"],
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    proto.ir_version = _IR_VERSION
    graph = proto.graph
    symbols = {rows: f"level{level}" for level, rows in enumerate(_ROWS)} | {_POINTS: "points"}
    for value in (*graph.input, *graph.output, *graph.value_info):
        for dimension in value.type.tensor_type.shape.dim[:1]:
            if dimension.dim_value in symbols:
                dimension.dim_param = symbols[dimension.dim_value]
    # The exporter's notes hold stack traces, with paths of the machine that it ran on.
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del part.metadata_props[:]
    describe(proto, classes, about)
    onnx.checker.check_model(proto)
    with atomic_output(path) as staged:
        staged.write_bytes(proto.SerializeToString())
