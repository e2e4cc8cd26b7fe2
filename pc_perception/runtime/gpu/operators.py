"""Notes the kernels of each operator. Here a number of rows is how many there is room for."""

import struct
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.runtime.geometry import BLOCK_LEVEL
from pc_perception.runtime.gpu.buckets import Sizes, whole_steps
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.job import rows_address
from pc_perception.runtime.gpu.source import BLOCK_BYTES, ROW_STRIDE, tiles_fields
from pc_perception.runtime.gpu.transfer import Points

ELEMENTS: dict[str, np.dtype] = {"fp32": np.dtype(np.float32), "fp16": np.dtype(np.float16)}


@dataclass(frozen=True)
class Tensor:
    """(rows, width) on the device."""

    address: int
    rows: int
    width: int
    element: np.dtype = ELEMENTS["fp32"]

    @property
    def argument(self) -> tuple[int, int]:
        """As a kernel's `struct Tensor`."""
        return self.address, int(self.element == ELEMENTS["fp16"])

    def row_address(self, row: int) -> int:
        """Where a row starts."""
        return self.address + row * self.width * self.element.itemsize


@dataclass(frozen=True)
class Tiles:
    """The host's view of `struct Tiles`. `results` are as in `Points`."""

    room: Sizes
    results: tuple[int, int, int]
    addresses: dict[tuple[str, int | None], int]

    def rows(self, level: int) -> int:
        """The room at a level."""
        return self.room.levels[level]

    def count(self, level: int) -> int:
        """The address of the number of rows that are occupied."""
        return rows_address(self.addresses["job", None], level)

    def packed(self) -> bytes:
        """The struct, as a kernel's argument."""
        pointers = [self.addresses.get(name, 0) for name in tiles_fields()]
        return struct.pack(f"{len(pointers)}Q", *pointers)


@dataclass(frozen=True)
class Graph:
    """Row i's neighbours are the first `counts[i]` of its `ROW_STRIDE` places."""

    position: int
    level: int
    rows: int
    count: int  # as from `Tiles.count`
    neighbours: int
    counts: int

    @property
    def arguments(self) -> tuple[int, ...]:
        """As the diffConv kernels take it."""
        return self.position, self.level, self.count, self.neighbours, self.counts


@dataclass(frozen=True)
class Attention:
    """The addresses of each edge's square root of its attention, and of their columns' sums."""

    graph: Graph
    roots: int
    sums: int


class Operators:
    """The kernels' half of `executor.Backend`. Tensors, but for constants, have that precision."""

    def __init__(self, device: Device, precision: str) -> None:
        self.device = device
        self._element = ELEMENTS[precision]

    def constant(self, array: Array) -> Tensor:
        address = self.device.place(object(), np.ascontiguousarray(array))
        self.device.play()
        return Tensor(address, array.shape[0], array.shape[1])

    def buffer(self, slot: Hashable, rows: int, width: int) -> Tensor:
        size = whole_steps(rows) * width * self._element.itemsize  # engines work on whole steps
        return Tensor(self.device.buffer(slot, size), rows, width, self._element)

    def tile(self, cloud: Points) -> Tiles:
        """If a level overflows its room, every level is left with no rows."""
        device = self.device
        points = cloud.room.points
        blocks = cloud.room.levels[BLOCK_LEVEL]
        table_bits = points.bit_length() + 1
        addresses: dict[tuple[str, int | None], int] = {
            ("job", None): cloud.job,
            ("points", None): cloud.points,
            ("owner", None): device.buffer(("owner", None), 4 * points),
            ("table_keys", None): device.zeros("table_keys", 8 << table_bits),
            ("table_blocks", None): device.buffer("table_blocks", 4 << table_bits),
            ("blocks", None): device.zeros("blocks", BLOCK_BYTES * blocks),
            ("moments", None): device.zeros("moments", 64 * cloud.room.levels[0]),
        }
        for name, size, levels in _BY_LEVEL:
            for level in levels:
                key = (name, level if len(levels) > 1 else None)
                addresses[key] = device.buffer(key, size * cloud.room.levels[level])
        tiles = Tiles(cloud.room, cloud.results, addresses)
        packed = tiles.packed()
        device.launch("find_blocks", points, packed, table_bits)
        device.launch("mark_cells", points, packed)
        device.launch("expand_blocks", 64 * blocks, packed, table_bits, per_block=64)
        device.launch("mark_voxels", points, packed)
        device.launch("expand_cells", 128 * blocks, packed, per_block=128)
        device.launch("accumulate", points, packed)
        device.launch("find_centroids", 64 * blocks, packed, per_block=64)
        return tiles

    def voxel_features(self, tiles: Tiles, out: Tensor) -> None:
        packed = tiles.packed()
        self.device.launch("find_floors", sum(tiles.room.levels[2:]), packed)
        self.device.launch("voxel_features", out.rows, packed, *out.argument)

    def ball_query(self, tiles: Tiles, level: int) -> Graph:
        device = self.device
        rows = tiles.rows(level)
        neighbours = device.buffer(("neighbours", level), 4 * rows * ROW_STRIDE)
        counts = device.buffer(("counts", level), 4 * rows)
        density = device.buffer("density", 4 * rows)
        densest = device.zeros("densest", 4 * tiles.rows(BLOCK_LEVEL))
        arguments = (tiles.packed(), level, neighbours, counts, density, densest)
        device.launch("search_ball", 32 * rows, *arguments)
        device.launch("dilate_ball", 32 * rows, *arguments)
        position = tiles.addresses["position", level]
        return Graph(position, level, rows, tiles.count(level), neighbours, counts)

    def attention(self, slot: Hashable, graph: Graph, packed: Tensor) -> Attention:
        roots = self.device.buffer(("roots", slot), 4 * graph.rows * ROW_STRIDE)
        sums = self.device.zeros(("sums", slot), 4 * graph.rows)
        inputs = (*graph.arguments, *packed.argument, packed.width // 4)
        self.device.launch("attend", 16 * graph.rows, *inputs, roots, sums)
        return Attention(graph, roots, sums)

    def diffconv(
        self, attention: Attention, packed: Tensor, directions: Tensor, out: Tensor
    ) -> None:
        graph = attention.graph
        quads = directions.width // 4
        inputs = (*graph.arguments, *packed.argument, packed.width // 4, quads)
        weights = (attention.roots, attention.sums, directions.address)
        self.device.launch("gather", quads * graph.rows, *inputs, *weights, *out.argument)

    def pool(self, tiles: Tiles, level: int, fine: Tensor, out: Tensor) -> None:
        quads = out.width // 4
        rows = (tiles.addresses["children", level], tiles.count(level), quads)
        self.device.launch("pool", out.rows * quads, *rows, *fine.argument, *out.argument)

    def unpool(self, tiles: Tiles, level: int, coarse: Tensor, skip: Tensor, out: Tensor) -> None:
        quads = out.width // 4
        rows = (tiles.addresses["parent", level], tiles.count(level), quads)
        tensors = (*coarse.argument, *skip.argument, *out.argument)
        self.device.launch("unpool", out.rows * quads, *rows, *tensors)

    def label(self, tiles: Tiles, logits: Tensor) -> None:
        arguments = (tiles.packed(), logits.width, *logits.argument, *tiles.results)
        self.device.launch("label_points", tiles.room.points, *arguments)


# Each array of `struct Tiles` that has a row for each voxel: its bytes a row, and its levels.
_BY_LEVEL = (
    ("cell_words", 8, (2,)),
    ("cell_spare", 4, (2,)),
    ("position", 16, (1, 2, 3, 4, 5)),
    ("children", 8, (1, 2, 3, 4, 5)),
    ("parent", 4, (0, 1, 2, 3)),
    ("lowest", 4, (2, 3, 4, 5)),
    ("floors", 4, (2, 3, 4, 5)),
)
