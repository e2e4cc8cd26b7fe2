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
from pc_perception.errors import ModelError
from pc_perception.files.atomic import atomic_output
from pc_perception.nn.dense import Dense
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.presets import SceneShape, Shape
from pc_perception.nn.switches import GROUPING, WEIGHTING, Switches
from pc_perception.runtime.geometry import FEATURE_WIDTH
from pc_perception.runtime.model import describe
from pc_perception.runtime.plan import DOMAIN

_OPSET = 18
_IR_VERSION = 8
# Tracing takes these for the row counts of the levels and of the points. They become symbols after.
_ROWS = (1009, 1013, 1019, 1021, 1031)
_POINTS = 1033


def _node(
    operator: str,
    level: int,
    inputs: list[Tensor | None],
    width: int | None = None,
    **settings: Any,
) -> Tensor:
    """A custom node. Without a width it yields a structure that only its back end can read."""
    shape, dtype = ((1,), torch.int32) if width is None else ((_ROWS[level], width), torch.float32)
    given, name = [x for x in inputs if x is not None], f"{DOMAIN}::{operator}"
    return torch.onnx.ops.symbolic(
        name, given, {"level": level} | settings, dtype=dtype, shape=shape, version=1
    )


_Edges = tuple[Tensor, int]  # a graph's node, and its level


class _SymbolicScene:
    """Both a `Scene` and a `BlockScene`."""

    def __init__(self, points: Tensor, shape: SceneShape) -> None:
        if isinstance(shape, PaperShape):
            self.tiles = _node("Sample", 0, [points], farthest=int(shape.key_points == "farthest"))
        else:
            self.tiles = _node("Tile", 0, [points])
        self._made: dict[tuple[str, int], Tensor] = {}

    def _once(self, operator: str, level: int, width: int | None = None) -> Tensor:
        if (operator, level) not in self._made:
            self._made[operator, level] = _node(operator, level, [self.tiles], width)
        return self._made[operator, level]

    def features(self) -> Tensor:
        return self._once("VoxelFeatures", 0, FEATURE_WIDTH)

    def coordinates(self, level: int) -> Tensor:
        return self._once("Coordinates", level, 3)

    def diffconv(self, level: int, packed: Tensor, directions: Tensor, _: Switches) -> Tensor:
        width = directions.shape[1]
        if packed.shape[1] > width:
            graph = self._once("BallQuery", level)
            self._made["Attention", level] = _node("Attention", level, [graph, packed])
        attention = self._made["Attention", level]
        return _node("DiffConv", level, [attention, packed, directions], 3 * width)

    def pool(self, level: int, fine: Tensor) -> Tensor:
        return _node("Pool", level, [self.tiles, fine], fine.shape[1])

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        return _node("Unpool", level, [self.tiles, coarse, skip], skip.shape[1])

    def nearest(self, level: int, limit: int, shift: Tensor | None = None) -> _Edges:
        return _node("Nearest", level, [self.tiles, shift], limit=limit), level

    def graph(self, operator: str, level: int, **settings: Any) -> _Edges:
        return _node(operator, level, [self.tiles], **settings), level

    def attend(
        self, edges: _Edges, query: Tensor, key: Tensor, value: Tensor, _: Switches
    ) -> Tensor:
        return _node("Attend", edges[1], [edges[0], query, key, value], value.shape[1])

    def edge_mean(self, edges: _Edges, value: Tensor) -> Tensor:
        return _node("EdgeMean", edges[1], [edges[0], value], value.shape[1])

    def edge_max(self, edges: _Edges, value: Tensor, limit: int) -> Tensor:
        return _node("EdgeMax", edges[1], [edges[0], value], value.shape[1], limit=limit)

    def edge_mlp(
        self, edges: _Edges, first: Tensor, second: Tensor, value: Tensor | None = None
    ) -> Tensor:
        return _node("EdgeMlp", edges[1], [edges[0], first, second, value], second.shape[1])


class _Whole(nn.Module):
    def __init__(self, network: nn.Module, shape: SceneShape) -> None:
        super().__init__()
        self.network, self.shape = copy.deepcopy(network).cpu().eval(), shape
        for module in list(self.network.modules()):
            if isinstance(module, Dense):
                linear: Any = module[0]
                norm: Any = module[1]
                module[0], module[1] = fuse_linear_bn_eval(linear, norm), nn.Identity()

    def forward(self, points: Tensor) -> tuple[Tensor, ...]:
        scene = _SymbolicScene(points, self.shape)
        inputs = [scene.tiles, self.network(scene)]
        kinds, shapes = (torch.uint8, torch.float32), ((_POINTS,), (_POINTS,))
        name = f"{DOMAIN}::Label"
        return tuple(
            torch.onnx.ops.symbolic_multi_out(name, inputs, dtypes=kinds, shapes=shapes, version=1)
        )


def unserved(shape: Shape) -> list[str]:
    """The settings of a network that the runtime has no kernels for."""
    if not isinstance(shape, SceneShape):
        return [f"preset: {shape.preset}"]
    names = WEIGHTING if isinstance(shape, PaperShape) else WEIGHTING + GROUPING
    return [f"{name}: {getattr(shape.switches, name)}" for name in shape.switches.changed(*names)]


def export(network: nn.Module, shape: Shape, classes: Classes, path: Path) -> None:
    """Write the model file."""
    if unserved(shape) or not isinstance(shape, SceneShape):
        raise ModelError(f"cannot export: the runtime does not serve {', '.join(unserved(shape))}")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            _Whole(network, shape).eval(),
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
    describe(proto, classes, {"network": shape.model_dump()})
    onnx.checker.check_model(proto)
    with atomic_output(path) as staged:
        staged.write_bytes(proto.SerializeToString())
