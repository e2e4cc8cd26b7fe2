"""BallQuery: diffConv's density-dilated neighbourhoods (Eq. 7 and 8), as a sparse graph.

Neighbourhoods reach into adjacent blocks. Density is a Gaussian sum over the largest possible ball,
divided by the greatest such sum in the voxel's own block.
"""

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.geometry import (
    BANDWIDTH_VOXELS,
    BASE_RADIUS_SQUARED,
    MAX_NEIGHBOURS,
    VOXEL_BITS,
)
from pc_perception.runtime.host.exponential import small_exp
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace

_CANDIDATES = 27 * 8
_REACH_SQUARED = np.float32(2 * BASE_RADIUS_SQUARED)
_FALL_OFF = np.float32(-0.5 / BANDWIDTH_VOXELS**2)


def ball_query(space: Workspace, tiles: Tiles, level: int) -> Graph:
    """The graph of a level from 1 to 4."""
    rows, position, block_starts = (
        tiles.rows(level),
        tiles.position[level],
        tiles.block_starts(level),
    )
    per_voxel = np.float32(1 / (1 << VOXEL_BITS + level))
    cells = (tiles.parent[level], tiles.first_child[level + 1], tiles.adjacent[level + 1])
    starts = space.buffer(("starts", level), (rows + 1,), np.uint32)
    found = {}

    def search(part: int, start: int, end: int) -> None:
        first, last = np.searchsorted(block_starts, (start, end))
        blocks = block_starts[first : last + 1]
        # Room for the worst case. Only the pages that get written are ever mapped.
        room = int(blocks[-1] - blocks[0]) * MAX_NEIGHBOURS + _CANDIDATES
        scratch = space.buffer(("found", part), (room,), np.uint32)
        _search(position, per_voxel, *cells, blocks, starts, scratch)
        found[part] = (scratch, int(blocks[0]), int(blocks[-1]))

    space.split(rows, search)
    starts[0] = 0
    np.cumsum(starts, out=starts)
    neighbours = space.buffer(("neighbours", level), (int(starts[-1]),), np.uint32)
    offsets = space.buffer(("offsets", level), (len(neighbours), 4), np.float32)
    space.split(
        rows, lambda part, *_: _pack(position, per_voxel, starts, neighbours, offsets, *found[part])
    )
    return Graph(starts, neighbours, offsets)


@kernel
def _search(
    position: Array,
    per_voxel: np.float32,
    parent: Array,
    first_child: Array,
    adjacent: Array,
    blocks: Array,
    counts: Array,
    found: Array,
) -> None:
    """Write the blocks' neighbours to `found`, and row i's number of them to `counts[i + 1]`."""
    most = 0
    for block in range(len(blocks) - 1):
        most = max(most, blocks[block + 1] - blocks[block])
    squared = np.empty(most * MAX_NEIGHBOURS + _CANDIDATES, np.float32)
    gaussian = np.empty_like(squared)
    density = np.empty(most, np.float32)
    cells = np.empty(28, np.uint32)
    rows = np.empty(_CANDIDATES + 8, np.uint32)
    near = np.empty((4, _CANDIDATES), np.float32)
    one = np.uint64(1)
    done = np.uint64(0)
    for block in range(len(blocks) - 1):
        start, end = blocks[block], blocks[block + 1]
        edges = np.uint64(0)
        for cell in range(parent[start], parent[end - 1] + 1):
            # Siblings share their candidates: the children of the 27 voxels around their parent.
            # Each list is written unconditionally and kept by advancing, which needs no branch.
            occupied = candidates = np.uint64(0)
            for k in range(27):
                cells[occupied] = adjacent[cell, k]
                occupied += np.uint64(adjacent[cell, k] >= 0)
            for k in range(occupied):
                child = first_child[cells[k]]
                for octant in range(8):
                    rows[candidates + np.uint64(octant)] = child + octant
                candidates += np.uint64(first_child[cells[k] + one] - child)
            first = np.uint32(first_child[cell])
            for k in range(candidates):
                for axis in range(3):
                    units = np.int32(position[rows[k], axis] - position[first, axis])
                    near[axis, k] = np.float32(units) * per_voxel
            for row in range(first, np.uint32(first_child[cell + 1])):
                x = np.float32(position[row, 0] - position[first, 0]) * per_voxel
                y = np.float32(position[row, 1] - position[first, 1]) * per_voxel
                z = np.float32(position[row, 2] - position[first, 2]) * per_voxel
                before = edges
                for k in range(candidates):
                    dx, dy, dz = near[0, k] - x, near[1, k] - y, near[2, k] - z
                    distance = dx * dx + dy * dy + dz * dz
                    found[done + edges], squared[edges] = rows[k], distance
                    edges += np.uint64(distance < _REACH_SQUARED)
                counts[row + 1] = edges - before

        for k in range(edges):
            gaussian[k] = small_exp(squared[k] * _FALL_OFF)
        edge, densest = np.uint64(0), np.float32(0)
        for row in range(start, end):
            total = np.float32(0)
            for _ in range(counts[row + 1]):
                total += gaussian[edge]
                edge += one
            density[row - start], densest = total, max(densest, total)

        edge, kept = np.uint64(0), done
        for row in range(start, end):
            radius_squared = np.float32(BASE_RADIUS_SQUARED * (1 + density[row - start] / densest))
            before = kept
            for _ in range(counts[row + 1]):
                found[kept] = found[done + edge]
                kept += np.uint64(squared[edge] < radius_squared)
                edge += one
            counts[row + 1] = kept - before
        done = kept


@kernel
def _pack(
    position: Array,
    per_voxel: np.float32,
    starts: Array,
    neighbours: Array,
    offsets: Array,
    found: Array,
    start: int,
    end: int,
) -> None:
    base = starts[start]
    for row in range(np.uint32(start), np.uint32(end)):
        for edge in range(starts[row], starts[row + 1]):
            other = neighbours[edge] = found[edge - base]
            for axis in range(3):
                units = np.int32(position[other, axis] - position[row, axis])
                offsets[edge, axis] = np.float32(units) * per_voxel
            offsets[edge, 3] = 0
