"""The CPU operators, bound to one workspace."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

import numpy as np

from pc_perception.arrays import Array
from pc_perception.runtime.cpu import (
    ball_query,
    diffconv,
    edges,
    features,
    nearest,
    pooling,
    tiling,
)
from pc_perception.runtime.cpu.dense import fused_stage
from pc_perception.runtime.cpu.diffconv import Attention
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.host.blocks import Blocks
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.runtime.plan import Step


class CpuBackend:
    """Implements `executor.Backend`."""

    name = "cpu"
    encodes = False

    def __init__(self, threads: int) -> None:
        self.host = Workspace(threads)
        self._stage_ms: dict[str, float] = {}
        self._marked = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stage_ms, self._marked = {}, time.perf_counter()
        yield

    def run(
        self,
        cloud: Array | Blocks,
        steps: Callable[[Array | Blocks], tuple[Array, Array]],
        encoded: Array | None = None,
    ) -> tuple[Array, Array]:
        return steps(cloud)

    def constant(self, array: Array) -> Array:
        return array.copy()

    def load_stage(self, step: Step) -> Callable[[list[Array], list[Array]], None]:
        if fused := fused_stage(self.host, step):
            return fused
        from pc_perception.runtime.cpu.onnx_stage import OnnxStage  # slow to import

        return OnnxStage(self.host, step)

    def buffer(self, slot: Hashable, rows: int, width: int) -> Array:
        return self.host.buffer(slot, (rows, width), np.float32)

    def tile(self, points: Array) -> Tiles:
        return tiling.tile(self.host, points)

    def voxel_features(self, tiles: Tiles, out: Array) -> None:
        features.voxel_features(self.host, tiles, out)

    def ball_query(self, tiles: Tiles, level: int) -> Graph:
        return ball_query.ball_query(self.host, tiles, level)

    def attention(self, slot: Hashable, graph: Graph, packed: Array) -> Attention:
        return diffconv.attention(self.host, slot, graph, packed)

    def diffconv(self, attention: Attention, packed: Array, directions: Array, out: Array) -> None:
        diffconv.diffconv(self.host, attention, packed, directions, out)

    def pool(self, tiles: Tiles, level: int, fine: Array, out: Array) -> None:
        pooling.pool(self.host, tiles, level, fine, out)

    def unpool(self, tiles: Tiles, level: int, coarse: Array, skip: Array, out: Array) -> None:
        pooling.unpool(self.host, tiles, level, coarse, skip, out)

    def label(self, tiles: Tiles, logits: Array) -> tuple[Array, Array]:
        return pooling.label(self.host, tiles, logits)

    def nearest(
        self, slot: Hashable, tiles: Tiles, level: int, limit: int, shift: Array | None
    ) -> Graph:
        return nearest.nearest(self.host, tiles, level, limit, shift)

    def place_rows(self, slot: Hashable, rows: Array) -> Array:
        return rows

    def place_graph(self, slot: Hashable, graph: Graph) -> Graph:
        return graph

    def attend(self, graph: Graph, query: Array, key: Array, value: Array, out: Array) -> None:
        edges.attend(self.host, graph, query, key, value, out)

    def edge_mean(self, graph: Graph, value: Array, out: Array) -> None:
        edges.edge_mean(self.host, graph, value, out)

    def edge_max(self, graph: Graph, limit: int, value: Array, out: Array) -> None:
        edges.edge_max(self.host, graph, limit, value, out)

    def edge_mlp(
        self, graph: Graph, first: Array, second: Array, value: Array | None, out: Array
    ) -> None:
        edges.edge_mlp(self.host, graph, first, second, value, out)

    def mark(self, stage: str) -> None:
        before, self._marked = self._marked, time.perf_counter()
        self._stage_ms[stage] = self._stage_ms.get(stage, 0.0) + 1e3 * (self._marked - before)

    def stage_ms(self) -> dict[str, float]:
        return self._stage_ms

    def counters(self) -> dict[str, int]:
        return {}

    def close(self) -> None:
        self.host.close()
