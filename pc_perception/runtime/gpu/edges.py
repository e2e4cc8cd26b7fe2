"""Notes the kernels of the `paper` and `offset` networks."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.runtime.gpu.buckets import whole_steps
from pc_perception.runtime.gpu.operators import Operators, Tensor, Tiles
from pc_perception.runtime.host.graph import Graph


@dataclass(frozen=True)
class Edges:
    """Addresses of each row's first place and count, and of each place's neighbour and offset."""

    ranges: int
    rows: int
    count: int  # as from `Tiles.count`
    neighbours: int
    offsets: int
    places: int

    @property
    def arguments(self) -> tuple[int, int, int]:
        """What each kernel takes first."""
        return self.ranges, self.count, self.neighbours


def _optional(tensor: Tensor | None) -> tuple[int, int]:
    return tensor.argument if tensor else (0, 0)


class EdgeOperators(Operators):
    """Adds them to the kernels' half of `executor.Backend`."""

    def place_rows(self, slot: Hashable, rows: Array) -> Tensor:
        values = rows.astype(self._element, copy=False)
        size = whole_steps(len(values)) * values[0].nbytes
        address = self.device.place(("placed", slot), values, size)
        return Tensor(address, values.shape[0], values.shape[1], self._element)

    def place_graph(self, slot: Hashable, graph: Graph) -> Edges:
        ranges = np.stack([graph.starts[:-1], np.diff(graph.starts)], axis=1)
        arrays = (ranges, np.array([len(ranges)], np.int32), graph.neighbours, graph.offsets)
        first, count, neighbours, offsets = (
            self.device.place((slot, k), array) if array.size else 0
            for k, array in enumerate(arrays)
        )
        return Edges(first, len(ranges), count, neighbours, offsets, len(graph.neighbours))

    def nearest(
        self, slot: Hashable, tiles: Tiles, level: int, limit: int, shift: Tensor | None
    ) -> Edges:
        rows = tiles.rows(level)
        ranges, neighbours, offsets = (
            self.device.buffer((slot, k), rows * size)
            for k, size in enumerate((8, 4 * limit, 16 * limit))
        )
        inputs = (tiles.packed(), level, limit, *_optional(shift))
        self.device.launch("search_nearest", 32 * rows, *inputs, ranges, neighbours, offsets)
        return Edges(ranges, rows, tiles.count(level), neighbours, offsets, rows * limit)

    def attend(self, graph: Edges, query: Tensor, key: Tensor, value: Tensor, out: Tensor) -> None:
        roots = self.device.buffer("roots", 4 * graph.places)
        sums = self.device.zeros("sums", 8 * key.rows)
        tensors = (key.width, *query.argument, *key.argument, roots, sums)
        self.device.launch("edge_roots", 32 * graph.rows, *graph.arguments, *tensors)
        self._by_quads("edge_mean", graph, (roots, 1, sums), value, out)

    def edge_mean(self, graph: Edges, value: Tensor, out: Tensor) -> None:
        self._by_quads("edge_mean", graph, (graph.offsets + 12, 4, 0), value, out)

    def edge_max(self, graph: Edges, limit: int, value: Tensor, out: Tensor) -> None:
        self._by_quads("edge_max", graph, (limit,), value, out)

    def edge_mlp(
        self, graph: Edges, first: Tensor, second: Tensor, value: Tensor | None, out: Tensor
    ) -> None:
        tensors = (first.address, second.address, *_optional(value), *out.argument)
        threads = graph.rows * out.width // 4
        self.device.launch("edge_mlp", threads, *graph.arguments, graph.offsets, *tensors)

    def _by_quads(
        self, kernel: str, graph: Edges, own: tuple[int, ...], value: Tensor, out: Tensor
    ) -> None:
        quads = out.width // 4
        tensors = (quads, *value.argument, *out.argument)
        self.device.launch(kernel, graph.rows * quads, *graph.arguments, *own, *tensors)
