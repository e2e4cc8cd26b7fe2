"""Launches the kernels of each operator."""

import struct
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from pc_perception.arrays import Array
from pc_perception.runtime.geometry import BLOCK_LEVEL
from pc_perception.runtime.gpu.device import Device
from pc_perception.runtime.gpu.source import BLOCK_BYTES, ROW_STRIDE, tiles_fields

_SIZES_BYTES = 256


@dataclass(frozen=True)
class Tensor:
    """(rows, width) float32 on the device."""

    address: int
    rows: int
    width: int


@dataclass
class Tiles:
    """The host's view of `struct Tiles`."""

    points: int
    sizes: list[int] = field(default_factory=list)
    addresses: dict[tuple[str, int | None], int] = field(default_factory=dict)

    def rows(self, level: int) -> int:
        """Occupied voxels at a level."""
        return self.sizes[level]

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
    neighbours: int
    counts: int


class Operators:
    """The kernels' half of `executor.Backend`."""

    def __init__(self, device: Device) -> None:
        self.device = device

    def constant(self, array: Array) -> Tensor:
        address = self.device.upload(object(), np.ascontiguousarray(array))
        return Tensor(address, array.shape[0], array.shape[1])

    def buffer(self, slot: Hashable, rows: int, width: int) -> Tensor:
        return Tensor(self.device.buffer(slot, 4 * rows * width), rows, width)

    def tile(self, points: Array) -> Tiles:
        """Waits twice: for the number of blocks, which bounds the levels, and for their sizes."""
        device, count = self.device, len(points)
        tiles, table_bits = Tiles(count), count.bit_length() + 1

        def reserve(name: str, size: int, level: int | None = None, *, zero: bool = False) -> int:
            allocate = device.zeros if zero else device.buffer
            address = tiles.addresses[name, level] = allocate((name, level), size)
            return address

        def read_sizes() -> None:
            tiles.sizes = device.download(sizes, 4 * (BLOCK_LEVEL + 1)).view(np.int32).tolist()

        tiles.addresses["points", None] = device.upload("points", points)
        sizes = reserve("sizes", _SIZES_BYTES + (8 << table_bits), zero=True)
        tiles.addresses["table_keys", None] = sizes + _SIZES_BYTES
        reserve("table_blocks", 4 << table_bits)
        reserve("owner", 4 * count)
        device.launch("find_blocks", count, tiles.packed(), count, table_bits)
        read_sizes()

        blocks = tiles.rows(BLOCK_LEVEL)
        reserve("blocks", BLOCK_BYTES * blocks, zero=True)
        for level in range(BLOCK_LEVEL + 1):
            most = min(count, blocks * 8 ** (BLOCK_LEVEL - level))
            for name, size, levels in _BY_LEVEL:
                if level in levels:
                    reserve(name, size * most, level if len(levels) > 1 else None)
        packed = tiles.packed()
        device.launch("mark_cells", count, packed, count)
        device.launch("expand_blocks", 64 * blocks, packed, table_bits, per_block=64)
        device.launch("mark_voxels", count, packed, count)
        device.launch("expand_cells", 128 * blocks, packed, per_block=128)
        read_sizes()

        reserve("moments", 64 * tiles.rows(0), zero=True)
        packed = tiles.packed()
        device.launch("accumulate", count, packed, count)
        device.launch("find_centroids", 64 * blocks, packed, per_block=64)
        return tiles

    def voxel_features(self, tiles: Tiles, out: Tensor) -> None:
        packed = tiles.packed()
        self.device.launch("find_floors", sum(tiles.sizes[2:]), packed)
        self.device.launch("voxel_features", out.rows, packed, out.rows, out.address)

    def ball_query(self, tiles: Tiles, level: int) -> Graph:
        device, rows = self.device, tiles.rows(level)
        neighbours = device.buffer(("neighbours", level), 4 * rows * ROW_STRIDE)
        counts = device.buffer(("counts", level), 4 * rows)
        density = device.buffer("density", 4 * rows)
        densest = device.zeros("densest", 4 * tiles.rows(BLOCK_LEVEL))
        arguments = (tiles.packed(), level, rows, neighbours, counts, density, densest)
        device.launch("search_ball", 32 * rows, *arguments)
        device.launch("dilate_ball", 32 * rows, *arguments)
        return Graph(tiles.addresses["position", level], level, rows, neighbours, counts)

    def diffconv(self, graph: Graph, packed: Tensor, directions: Tensor, out: Tensor) -> None:
        device, rows, quads = self.device, graph.rows, directions.width // 4
        roots, sums = device.buffer("roots", 4 * rows * ROW_STRIDE), device.zeros("sums", 4 * rows)
        edges = (graph.position, graph.level, rows, graph.neighbours, graph.counts)
        shared = (*edges, packed.address, quads, roots, sums)
        device.launch("attend", 16 * rows, *shared)
        device.launch("gather", quads * rows, *shared, directions.address, out.address)

    def pool(self, tiles: Tiles, level: int, fine: Tensor, out: Tensor) -> None:
        children, quads = tiles.addresses["children", level], out.width // 4
        self.device.launch(
            "pool", out.rows * quads, children, out.rows, quads, fine.address, out.address
        )

    def unpool(self, tiles: Tiles, level: int, coarse: Tensor, skip: Tensor, out: Tensor) -> None:
        parent, quads = tiles.addresses["parent", level], out.width // 4
        tensors = (coarse.address, skip.address, out.address)
        self.device.launch("unpool", out.rows * quads, parent, out.rows, quads, *tensors)

    def label(self, tiles: Tiles, logits: Tensor) -> tuple[Array, Array]:
        count, voxels = tiles.points, tiles.addresses["owner", None]
        result = self.device.buffer("result", 5 * count)
        outputs = (result, result + 4 * count)
        self.device.launch(
            "label_points", count, voxels, count, logits.width, logits.address, *outputs
        )
        both = self.device.download(result, 5 * count, stage="label")
        return both[4 * count :].copy(), both[: 4 * count].view(np.float32).copy()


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
