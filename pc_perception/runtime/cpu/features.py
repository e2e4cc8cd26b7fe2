"""VoxelFeatures: the network's input. None depends on position, range, mount height or point count.

| Column | Content                                                           |
|--------|-------------------------------------------------------------------|
| 0-3    | height above the lowest surface nearby, at four scales            |
| 4, 5   | mean intensity rank from -1 to 1, and whether there is one        |
| 6-8    | offset from the parent's centroid, in voxels                      |
| 9, 10  | horizontal and vertical standard deviation of the points, voxels  |
| 11-13  | the parent's two deviations and its mean rank                     |
| 14     | the parent's share of occupied octants                            |
| 15     | the offset's horizontal length                                    |
"""

import math

import numpy as np

from pc_perception.arrays import Array, inlined, kernel
from pc_perception.cloud.encoding import UNITS_PER_M
from pc_perception.parallel import Part, shared
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.geometry import BLOCK_LEVEL, FLOOR_SCALES_M, VOXEL_BITS
from pc_perception.runtime.host.moments import COUNT, RANK, RANKED, XY_SQUARED, Z_SQUARED, X, Y, Z
from pc_perception.runtime.host.workspace import Workspace

_NO_FLOOR = np.iinfo(np.int32).max
_PER_VOXEL = 1.0 / (1 << VOXEL_BITS)
_IN_PARENT = (2 << VOXEL_BITS) - 1
_SCALES = np.array(FLOOR_SCALES_M, np.float32) * np.float32(UNITS_PER_M)


def voxel_features(space: Workspace, tiles: Tiles, out: Array) -> None:
    """Fill (n0, 16) float32."""
    # Each level's lowest heights, after an entry that serves a missing voxel.
    lowest = {2: np.empty(1 + tiles.rows(2), np.int32)}
    lowest[2][0] = _NO_FLOOR
    cells = (tiles.position[1], tiles.first_child[1], tiles.first_child[2])
    space.share(_lowest_surface, tiles.rows(2), *cells, lowest[2])
    for level in range(3, BLOCK_LEVEL + 1):
        lowest[level] = _lowest_child(lowest[level - 1], tiles.parent[level - 1])
    floors = np.empty((1, len(FLOOR_SCALES_M)), np.int32)
    for level in range(BLOCK_LEVEL, 1, -1):
        above, floors = floors, np.empty((tiles.rows(level), floors.shape[1]), np.int32)
        parent = tiles.parent[level] if level < BLOCK_LEVEL else np.zeros(len(floors), np.int32)
        around = (lowest[level], tiles.adjacent[level], level - 2)
        space.share(_find_floors, len(floors), above, parent, *around, floors)
    inputs = (tiles.moments, tiles.position[1], tiles.first_child[1], tiles.parent[1], floors)
    space.share(_features, tiles.rows(1), *inputs, out)


@shared(rows_per_part=2048)
def _lowest_surface(
    position: Array, first_voxel: Array, first_child: Array, lowest: Array, part: Part
) -> None:
    """Each level-2 voxel's lowest child. One lone finest voxel is noise, not a surface."""
    for cell in range(part.start, part.end):
        first, end = np.uint32(first_child[cell]), np.uint32(first_child[cell + 1])
        low = _NO_FLOOR
        for child in range(first, end):
            low = min(low, position[child, 2])
        lowest[cell + 1] = low if first_voxel[end] - first_voxel[first] > 1 else _NO_FLOOR


@kernel
def _lowest_child(below: Array, parent: Array) -> Array:
    lowest = np.full(parent[-1] + 2, _NO_FLOOR, np.int32)
    for child in range(len(parent)):
        row = np.uint32(parent[child] + 1)
        lowest[row] = min(lowest[row], below[child + 1])
    return lowest


@shared(rows_per_part=512)
def _find_floors(
    above: Array,
    parent: Array,
    lowest: Array,
    adjacent: Array,
    column: int,
    floors: Array,
    part: Part,
) -> None:
    """A voxel takes its parent's floors, and in its level's column the lowest height around it."""
    for row in range(part.start, part.end):
        low = lowest[0]
        for k in range(27):
            low = min(low, lowest[np.uint32(adjacent[row, k] + 1)])
        for k in range(len(FLOOR_SCALES_M)):
            floors[row, k] = low if k == column else above[np.uint32(parent[row]), k]


@inlined
def _summarise(moments: Array, first: int, end: int) -> tuple[float, ...]:
    """Centroid, two deviations, mean rank and whether there is one, of a range of siblings."""
    x = y = z = count = xy_squared = z_squared = rank = ranked = 0
    for row in range(first, end):
        x += moments[row, X]
        y += moments[row, Y]
        z += moments[row, Z]
        count += moments[row, COUNT]
        xy_squared += moments[row, XY_SQUARED]
        z_squared += moments[row, Z_SQUARED]
        rank += moments[row, RANK]
        ranked += moments[row, RANKED]
    share = 1.0 / count
    mean_x, mean_y, mean_z = x * share, y * share, z * share
    across = np.float32(max(xy_squared * share - mean_x * mean_x - mean_y * mean_y, 0.0))
    upward = np.float32(max(z_squared * share - mean_z * mean_z, 0.0))
    return (
        mean_x,
        mean_y,
        mean_z,
        math.sqrt(across) * _PER_VOXEL,
        math.sqrt(upward) * _PER_VOXEL,
        np.float64(np.float32(rank - 128 * ranked) / np.float32(128 * max(ranked, 1))),
        1.0 if ranked else 0.0,
    )


@shared(rows_per_part=512)
def _features(
    moments: Array,
    position: Array,
    first_child: Array,
    cell: Array,
    floors: Array,
    out: Array,
    part: Part,
) -> None:
    for parent in range(part.start, part.end):
        first, last = first_child[parent], first_child[parent + 1]
        px, py, pz, parent_across, parent_upward, parent_rank, _ = _summarise(moments, first, last)
        corner_z = position[parent, 2] & ~_IN_PARENT
        for row in range(np.uint32(first), np.uint32(last)):
            x, y, z, across, upward, rank, ranked = _summarise(moments, row, row + 1)
            for k in range(4):
                height = np.float32(max(corner_z - floors[np.uint32(cell[parent]), k] + z, 0.0))
                out[row, k] = height / (height + _SCALES[k])
            dx, dy = np.float32((x - px) * _PER_VOXEL), np.float32((y - py) * _PER_VOXEL)
            out[row, 4], out[row, 5] = rank, ranked
            out[row, 6], out[row, 7], out[row, 8] = dx, dy, (z - pz) * _PER_VOXEL
            out[row, 9], out[row, 10] = across, upward
            out[row, 11], out[row, 12], out[row, 13] = parent_across, parent_upward, parent_rank
            out[row, 14] = (last - first) / 8
            out[row, 15] = math.sqrt(dx * dx + dy * dy)
