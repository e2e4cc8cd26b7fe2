"""Marks the cells of a grid with what one cloud shows: the ground's cost, or an obstacle."""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.pipeline.anchor import Affine, anchored

UNKNOWN = -1
LETHAL = 100
# The ground's height is kept for tiles of this size.
TILE_M = 1.0
_POINTS_PER_TILE = 16
# What lies this far under the ground is a mirror image.
_GHOST_DEPTH_M = 0.5


@dataclass(frozen=True)
class Grid:
    """`shape` is (y, x), and `costs` is (256,) int8 by label."""

    shape: tuple[int, int]
    resolution_m: float
    robot_height_m: float
    costs: Array


@dataclass(frozen=True)
class Marks:
    """Each lethal cell has a record of the lowest and the highest point in it, and its label."""

    cells: Array
    records: Array  # (y, x, 3)
    ground: Array  # for each tile, the ground's height and the number of points that show it


def mark(
    grid: Grid,
    points: Array,
    labels: Array,
    is_obstacle: Array,
    affine: Affine,
    fallback_z_m: float,
) -> Marks:
    """`affine` takes the encoded points to metres from the grid's corner.

    Where the cloud shows no ground at all, heights are taken from `fallback_z_m`.
    """
    tiles = [int(cells * grid.resolution_m / TILE_M) + 2 for cells in grid.shape]
    ground = np.zeros((*tiles, 2))
    inputs = (points, labels, is_obstacle, affine)
    _sum_heights(*inputs, ground)
    _fill_heights(ground, fallback_z_m)
    cells = np.full(grid.shape, UNKNOWN, np.int8)
    records = np.empty((*grid.shape, 3), np.float32)
    _mark(*inputs, grid.costs, ground, grid.robot_height_m, grid.resolution_m, cells, records)
    return Marks(cells, records, ground)


@kernel
def _sum_heights(
    points: Array, labels: Array, is_obstacle: Array, affine: Affine, ground: Array
) -> None:
    lines, columns = ground.shape[:2]
    for row in range(0, len(points), 1 + len(points) // (_POINTS_PER_TILE * lines * columns)):
        if labels[row] != INVALID_LABEL and not is_obstacle[row]:
            x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
            if 0 <= x < columns * TILE_M and 0 <= y < lines * TILE_M:
                ground[int(y / TILE_M), int(x / TILE_M), 0] += z
                ground[int(y / TILE_M), int(x / TILE_M), 1] += 1


@kernel
def _fill_heights(ground: Array, fallback_m: float) -> None:
    """Turn the sums into heights. A tile in which no ground is seen takes the nearest one's."""
    lines, columns = ground.shape[:2]
    is_known = ground[:, :, 1] > 0
    queue = [(y, x) for y in range(lines) for x in range(columns) if is_known[y, x]]
    for y in range(lines):
        for x in range(columns):
            ground[y, x, 0] = ground[y, x, 0] / ground[y, x, 1] if is_known[y, x] else fallback_m
    done = 0
    while done < len(queue):
        y, x = queue[done]
        done += 1
        for near_y, near_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= near_y < lines and 0 <= near_x < columns and not is_known[near_y, near_x]:
                is_known[near_y, near_x] = True
                ground[near_y, near_x, 0] = ground[y, x, 0]
                queue.append((near_y, near_x))


@kernel
def _mark(
    points: Array,
    labels: Array,
    is_obstacle: Array,
    affine: Affine,
    costs: Array,
    ground: Array,
    robot_height_m: float,
    resolution_m: float,
    cells: Array,
    records: Array,
) -> None:
    """Give each cell the highest cost among the points in it."""
    per_m = 1 / resolution_m
    for row in range(len(points)):
        x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
        is_within = 0 <= x * per_m < cells.shape[1] and 0 <= y * per_m < cells.shape[0]
        if labels[row] == INVALID_LABEL or not is_within:
            continue
        line = np.uint32(y * per_m)
        column = np.uint32(x * per_m)
        cost = costs[labels[row]]
        if is_obstacle[row]:
            tile = (np.uint32(y / TILE_M), np.uint32(x / TILE_M))
            height = z - ground[tile[0], tile[1], 0]
            is_ghost = height < -_GHOST_DEPTH_M and ground[tile[0], tile[1], 1] > 0
            if height > robot_height_m or is_ghost:
                continue
            cost = LETHAL
        if cost == LETHAL:
            is_first = cells[line, column] != LETHAL
            records[line, column, 0] = z if is_first else min(records[line, column, 0], z)
            records[line, column, 1] = z if is_first else max(records[line, column, 1], z)
            records[line, column, 2] = labels[row]
        cells[line, column] = max(cells[line, column], cost)
