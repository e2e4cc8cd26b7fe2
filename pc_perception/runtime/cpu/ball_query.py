"""BallQuery: diffConv's density-dilated neighbourhoods (Eq. 7 and 8), as a sparse graph.

Neighbourhoods reach into adjacent blocks. Density is a Gaussian sum over the largest possible ball,
divided by the greatest such sum in the voxel's own block.
"""

import numpy as np

from pc_perception.arrays import Array, inlined, inner_kernel, kernel
from pc_perception.parallel import Part, shared
from pc_perception.runtime.cpu.simd import (
    count_bits,
    differences8,
    full_like,
    lanes_below,
    load8,
    multiply_add,
    store,
    total,
    where_greater,
)
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.geometry import (
    BANDWIDTH_VOXELS,
    BASE_RADIUS_SQUARED,
    MAX_NEIGHBOURS,
    VOXEL_BITS,
)
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace

_LANES = 8
_CANDIDATES = 27 * 8
_REACH_SQUARED = np.float32(2 * BASE_RADIUS_SQUARED)
_FAR_AWAY = np.float32(1e4)
# The Gaussian of a squared distance within the reach, to 3e-7, from the highest power down.
_GAUSSIAN = tuple(
    np.polynomial.Chebyshev.interpolate(
        lambda squared: np.exp(-0.5 * squared / BANDWIDTH_VOXELS**2), 7, (0, float(_REACH_SQUARED))
    )
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)
# For each mask of lanes, those that are set, and then the rest.
_SET_LANES = np.argsort(
    ~np.arange(1 << _LANES)[:, None] >> np.arange(_LANES) & 1, kind="stable"
).astype(np.uint32)


def ball_query(space: Workspace, tiles: Tiles, level: int) -> Graph:
    """The graph of a level from 1 to 4."""
    rows = tiles.rows(level)
    position = tiles.position[level]
    columns = space.buffer("columns", (3, rows + _LANES), np.int32)
    _transpose(position, columns)
    per_voxel = np.float32(1 / (1 << VOXEL_BITS + level))
    cells = (tiles.parent[level], tiles.first_child[level + 1], tiles.adjacent[level + 1])
    blocks = tiles.block_starts(level)
    starts = space.buffer(("starts", level), (rows + 1,), np.uint32)
    starts[0] = 0

    # Each thread has room for the worst case. Only the pages that get written are ever mapped.
    room = rows * MAX_NEIGHBOURS + _LANES
    found = space.buffer("found", (space.threads * room,), np.uint32)
    filled = np.arange(space.threads) * room
    places = np.empty(len(blocks), np.int64)
    lists = (blocks, starts, found, places)
    space.share(_search, rows, columns, per_voxel, *cells, *lists, filled)

    edges = _add_up(starts)
    neighbours = space.buffer(("neighbours", level), (edges,), np.uint32)
    offsets = space.buffer(("offsets", level), (edges, 4), np.float32)
    space.share(_pack, rows, position, per_voxel, *lists, neighbours, offsets)
    return Graph(starts, neighbours, offsets)


@kernel
def _transpose(position: Array, columns: Array) -> None:
    for row in range(len(position)):
        for axis in range(3):
            columns[axis, row] = position[row, axis]


@kernel
def _add_up(counts: Array) -> int:
    """Turn them into running sums, and return the last. NumPy's take four times as long."""
    so_far = 0
    for row in range(len(counts)):
        so_far += counts[row]
        counts[row] = so_far
    return so_far


@inner_kernel
def _blocks_of(blocks: Array, part: Part) -> range:
    """Those that start within a part."""
    return range(np.searchsorted(blocks, part.start), np.searchsorted(blocks, part.end))


@inlined
def _list_candidates(
    columns: Array,
    per_voxel: np.float32,
    first_child: Array,
    adjacent: Array,
    cell: int,
    around: Array,
    near: Array,
    rows: Array,
) -> int:
    """The children of the 27 voxels around a cell, and their offsets from its own first child.

    Each list is written unconditionally and kept by advancing, which needs no branch.
    """
    occupied = count = np.uint64(0)
    for k in range(27):
        around[occupied] = adjacent[cell, k]
        occupied += np.uint64(adjacent[cell, k] >= 0)
    origin = np.uint32(first_child[cell])
    for k in range(occupied):
        child = first_child[around[k]]
        for lane in range(_LANES):
            rows[count + np.uint64(lane)] = child + lane
        for axis in range(3):
            units = differences8(columns, axis, child, columns[axis, origin])
            store(near, axis, count, units * per_voxel)
        count += np.uint64(first_child[around[k] + np.uint64(1)] - child)
    for axis in range(3):
        store(near, axis, count, full_like(load8(near, 0, 0), _FAR_AWAY))
    return int(np.int64(count))


@inlined
def _measure(
    near: Array,
    count: int,
    x: np.float32,
    y: np.float32,
    z: np.float32,
    squared: Array,
    at: np.uint32,
) -> float:
    """Write the candidates' squared distances from a spot, and return the density there."""
    density = nothing = full_like(load8(near, 0, 0), 0)
    for k in range(0, count, _LANES):
        dx = load8(near, 0, k) - x
        dy = load8(near, 1, k) - y
        dz = load8(near, 2, k) - z
        distance = multiply_add(dx, dx, multiply_add(dy, dy, dz * dz))
        store(squared, at + k // _LANES, 0, distance)
        gaussian = full_like(distance, _GAUSSIAN[0])
        for power in range(1, len(_GAUSSIAN)):
            gaussian = multiply_add(gaussian, distance, full_like(distance, _GAUSSIAN[power]))
        reach = full_like(distance, _REACH_SQUARED)
        density = density + where_greater(reach, distance, gaussian, nothing)
    return total(density)


@shared(rows_per_part=256)
def _search(
    columns: Array,
    per_voxel: np.float32,
    parent: Array,
    first_child: Array,
    adjacent: Array,
    blocks: Array,
    counts: Array,
    found: Array,
    places: Array,
    filled: Array,
    part: Part,
) -> None:
    """Write each block's neighbours to its place in `found`, and row i's count after i."""
    most = 0
    for block in _blocks_of(blocks, part):
        most = max(most, blocks[block + 1] - blocks[block])
    around = np.empty(28, np.uint32)
    near = np.empty((3, _CANDIDATES + _LANES), np.float32)
    candidates = np.empty(most * _CANDIDATES + _LANES, np.uint32)
    density = np.empty(most, np.float32)
    # A batch is eight candidates of one row.
    squared = np.empty((most * _CANDIDATES // _LANES, _LANES), np.float32)
    batch_row = np.empty(len(squared), np.uint32)
    batch_first = np.empty(len(squared), np.uint32)
    for block in _blocks_of(blocks, part):
        start = np.uint32(blocks[block])
        end = np.uint32(blocks[block + 1])
        listed = batches = np.uint32(0)
        densest = np.float32(0)
        for cell in range(np.uint32(parent[start]), np.uint32(parent[end - 1] + 1)):
            count = _list_candidates(
                columns, per_voxel, first_child, adjacent, cell, around, near, candidates[listed:]
            )
            first = np.uint32(first_child[cell])
            for row in range(first, np.uint32(first_child[cell + 1])):
                x = np.float32(columns[0, row] - columns[0, first]) * per_voxel
                y = np.float32(columns[1, row] - columns[1, first]) * per_voxel
                z = np.float32(columns[2, row] - columns[2, first]) * per_voxel
                density[row - start] = _measure(near, count, x, y, z, squared, batches)
                densest = max(densest, density[row - start])
                counts[row + 1] = 0
                for k in range(0, count, _LANES):
                    batch_row[batches] = row
                    batch_first[batches] = listed + k
                    batches = np.uint32(batches + 1)
            listed = np.uint32(listed + count)

        for row in range(end - start):  # from here on, the squared radius
            density[row] = np.float32(BASE_RADIUS_SQUARED) * (
                np.float32(1) + density[row] / densest
            )
        places[block] = filled[part.thread]
        own = found[places[block] :]
        edges = np.uint64(0)
        for batch in range(batches):
            row = batch_row[batch]
            within = lanes_below(load8(squared, batch, 0), density[row - start])
            for lane in range(_LANES):
                own[edges + np.uint64(lane)] = batch_first[batch] + _SET_LANES[within, lane]
            edges += np.uint64(count_bits(within))
            counts[row + 1] += count_bits(within)
        for edge in range(edges):
            own[edge] = candidates[own[edge]]
        filled[part.thread] += edges


@shared(rows_per_part=1024)
def _pack(
    position: Array,
    per_voxel: np.float32,
    blocks: Array,
    starts: Array,
    found: Array,
    places: Array,
    neighbours: Array,
    offsets: Array,
    part: Part,
) -> None:
    for block in _blocks_of(blocks, part):
        own = found[places[block] :]
        base = starts[blocks[block]]
        for row in range(np.uint32(blocks[block]), np.uint32(blocks[block + 1])):
            for edge in range(starts[row], starts[row + 1]):
                other = neighbours[edge] = own[edge - base]
                for axis in range(3):
                    units = np.int32(position[other, axis] - position[row, axis])
                    offsets[edge, axis] = np.float32(units) * per_voxel
                offsets[edge, 3] = 0
