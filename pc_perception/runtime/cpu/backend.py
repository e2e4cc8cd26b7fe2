"""The CPU operators, bound to one workspace."""

import time
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import numpy as np

from pc_perception.arrays import Array
from pc_perception.runtime.cpu import ball_query, diffconv, features, pooling, tiling
from pc_perception.runtime.cpu.ball_query import Graph
from pc_perception.runtime.cpu.dense import DenseStage
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.cpu.workspace import Workspace
from pc_perception.runtime.plan import Step


class CpuBackend:
    """Implements `executor.Backend`."""

    name = "cpu"

    def __init__(self, threads: int) -> None:
        self._space = Workspace(threads)
        self._stage_ms: dict[str, float] = {}
        self._marked = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._stage_ms, self._marked = {}, time.perf_counter()
        yield

    def constant(self, array: Array) -> Array:
        return array.copy()

    def load_stage(self, step: Step) -> DenseStage:
        return DenseStage(self._space, step)

    def buffer(self, slot: Hashable, rows: int, width: int) -> Array:
        return self._space.buffer(slot, (rows, width), np.float32)

    def tile(self, points: Array) -> Tiles:
        return tiling.tile(self._space, points)

    def voxel_features(self, tiles: Tiles, out: Array) -> None:
        features.voxel_features(self._space, tiles, out)

    def ball_query(self, tiles: Tiles, level: int) -> Graph:
        return ball_query.ball_query(self._space, tiles, level)

    def diffconv(self, graph: Graph, packed: Array, directions: Array, out: Array) -> None:
        diffconv.diffconv(self._space, graph, packed, directions, out)

    def pool(self, tiles: Tiles, level: int, fine: Array, out: Array) -> None:
        pooling.pool(self._space, tiles, level, fine, out)

    def unpool(self, tiles: Tiles, level: int, coarse: Array, skip: Array, out: Array) -> None:
        pooling.unpool(self._space, tiles, level, coarse, skip, out)

    def label(self, tiles: Tiles, logits: Array) -> tuple[Array, Array]:
        return pooling.label(self._space, tiles, logits)

    def mark(self, stage: str) -> None:
        before, self._marked = self._marked, time.perf_counter()
        self._stage_ms[stage] = self._stage_ms.get(stage, 0.0) + 1e3 * (self._marked - before)

    def stage_ms(self) -> dict[str, float]:
        return self._stage_ms

    def counters(self) -> dict[str, int]:
        return {}

    def close(self) -> None:
        self._space.close()
