"""Nearest: offset-KNN's search, among the voxels within the 27 around a voxel's parent."""

import numpy as np

from pc_perception.arrays import Array, kernel, starts_of
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.geometry import VOXEL_BITS
from pc_perception.runtime.host.blocks import first_extreme
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace


def nearest(space: Workspace, tiles: Tiles, level: int, limit: int, shift: Array | None) -> Graph:
    """Up to `limit` voxels nearest to each one's centroid plus its (n, 3) shift in voxels.

    Offsets are from the centroid itself.
    """
    rows, parent = tiles.rows(level), tiles.parent[level]
    first_child, adjacent = tiles.first_child[level + 1], tiles.adjacent[level + 1]
    in_reach = np.append(np.diff(first_child), 0)[adjacent].sum(axis=1)[parent]
    starts = starts_of(np.minimum(in_reach, limit), np.uint32)
    graph = Graph(starts, np.empty(starts[-1], np.uint32), np.zeros((starts[-1], 4), np.float32))
    shifts = np.zeros((rows, 3), np.float32) if shift is None else shift
    inputs = (tiles.position[level], np.float32(1 / (1 << VOXEL_BITS + level)), shifts)
    outputs = (starts, graph.neighbours, graph.offsets)
    space.split(
        rows, lambda _, *part: _search(*inputs, parent, first_child, adjacent, *outputs, *part)
    )
    return graph


@kernel
def _search(
    position: Array,
    per_voxel: np.float32,
    shift: Array,
    parent: Array,
    first_child: Array,
    adjacent: Array,
    starts: Array,
    neighbours: Array,
    offsets: Array,
    start: int,
    end: int,
) -> None:
    rows, squared = np.empty(27 * 8, np.uint32), np.empty(27 * 8, np.float32)
    near = np.empty((27 * 8, 3), np.float32)
    for row in range(start, end):
        count = 0
        for cell in adjacent[parent[row]]:
            if cell < 0:
                continue
            for other in range(first_child[cell], first_child[cell + 1]):
                total = np.float32(0)
                for axis in range(3):
                    units = np.int32(position[other, axis] - position[row, axis])
                    near[count, axis] = np.float32(units) * per_voxel
                    total += (near[count, axis] - shift[row, axis]) ** 2
                rows[count], squared[count] = other, total
                count += 1
        for edge in range(starts[row], starts[row + 1]):
            place = first_extreme(squared[:count], -1)
            neighbours[edge], squared[place] = rows[place], np.inf
            for axis in range(3):
                offsets[edge, axis] = near[place, axis]
