"""The ground guard: finds the points that are called ground, and yet stand above it.

The lowest point of each 25 cm cell stands for that cell. A plane is fitted to the cells of the 3 m
window about each square metre, and fitted again without those that lie off it. A class that covers
enough of a window has a plane of its own, so that a sidewalk does not stand above its road.
"""

import numpy as np

from pc_perception.arrays import Array, inner_kernel, kernel
from pc_perception.cloud.encoding import UNITS_PER_M
from pc_perception.parallel import Part, shared
from pc_perception.pipeline.hashing import EMPTY, cell_key, find_slot, new_table
from pc_perception.pipeline.labelled import LabelledCloud

_CELLS_PER_TILE = 4
_CELL_UNITS = 410  # 25 cm
_CELL_M = _CELL_UNITS / UNITS_PER_M
_TILE_M = _CELLS_PER_TILE * _CELL_M
_M_PER_UNIT = 1 / UNITS_PER_M
_ROW_BITS = 32
_NOTHING = np.iinfo(np.int64).max

# A cell counts towards the next fit if it lies within these heights of the last.
_ABOVE_M = (np.inf, 0.05, 0.035, 0.035)
_BELOW_M = (np.inf, 0.4, 0.2, 0.2)
# A class's own plane leaves out the cells that span more than this, as a kerb's face does.
_FLAT_M = 0.085
# Pulls a plane towards level, as that many cells a metre away would. Otherwise it would run through
# a box and the one ring of returns behind it.
_LEVELLING_WEIGHT = 2.0
# A class is ground in its own right where it spreads farther than any pallet or lying person.
_LEAST_CELLS = 8
_LEAST_SPREAD_M2 = 0.42
# Grass may stand higher than paving, where the window is mostly grass.
_PREVAILING_SHARE = 0.7
_ROUGH_CLASSES = ("terrain",)
_ROUGH_FACTOR = 1.7
# The sums that a plane is fitted from.
_N, _X, _Y, _Z, _XX, _XY, _YY, _XZ, _YZ = range(9)
# The surface of all the ground, and that of each class by itself.
_COMMON, _OWN = range(2)


def stands_above_ground(cloud: LabelledCloud, is_ground: Array, height_m: float) -> Array:
    """(N,) bool: those of a cloud's ground points that stand higher above the rest."""
    above = np.zeros(len(is_ground), bool)
    rows = np.flatnonzero(is_ground)
    if not len(rows):
        return above
    heights = np.full(len(cloud.classes.names), height_m)
    heights[cloud.classes.ids(cloud.classes.known(_ROUGH_CLASSES))] *= _ROUGH_FACTOR
    owner, cells, label, is_flat = _find_cells(cloud.points, cloud.labels, rows)
    surfaces = np.empty((2, len(cells), 4))
    cloud.crew.share(_fit_surfaces, len(surfaces), cells, label, is_flat, surfaces)
    limits = _limits(surfaces[_COMMON], surfaces[_OWN], label, heights, height_m)
    cloud.crew.share(_compare, len(rows), cloud.points, rows, owner, cells, limits, above)
    return above


@kernel
def _find_cells(points: Array, labels: Array, rows: Array) -> tuple[Array, ...]:
    """Each row's cell. Each cell's lowest point in metres, its class, and whether it is flat."""
    owner, count = _number_cells(points, labels, rows)
    # With the height above the row, the least entry names the lowest point without a branch.
    lowest = np.full(count, _NOTHING)
    highest = np.full(count, -_NOTHING)
    for index in range(len(rows)):
        entry = np.int64(points[np.uint64(rows[index]), 2]) << _ROW_BITS | rows[index]
        lowest[owner[index]] = min(lowest[owner[index]], entry)
        highest[owner[index]] = max(highest[owner[index]], entry)
    cells = np.empty((count, 3))
    label = np.empty(count, np.int64)
    is_flat = np.empty(count, np.bool_)
    for cell in range(count):
        row = np.uint32(lowest[cell])
        for axis in range(3):
            cells[cell, axis] = points[row, axis] * _M_PER_UNIT
        label[cell] = labels[row]
        is_flat[cell] = (highest[cell] >> _ROW_BITS) * _M_PER_UNIT - cells[cell, 2] < _FLAT_M
    return owner, cells, label, is_flat


@inner_kernel
def _number_cells(points: Array, labels: Array, rows: Array) -> tuple[Array, int]:
    """Each row's cell, and how many there are. Each class has cells of its own."""
    owner = np.empty(len(rows), np.uint32)
    room = 1 << 14
    while True:
        table = new_table(room)
        count = cell = 0
        last = -1
        for index in range(len(rows)):
            row = np.uint64(rows[index])
            key = cell_key(
                points[row, 0] // _CELL_UNITS, points[row, 1] // _CELL_UNITS, labels[row]
            )
            if key != last:
                slot = find_slot(table, key)
                if table[slot, 0] == EMPTY:
                    if count == room:
                        break
                    table[slot, 0] = key
                    table[slot, 1] = count
                    count += 1
                cell = table[slot, 1]
                last = key
            owner[index] = cell
        else:
            return owner, count
        room *= 8


@inner_kernel
def _find_tiles(cells: Array, layers: Array) -> tuple[Array, Array, Array]:
    """Each cell's tile, each tile's corner in metres, and the nine tiles of its layer around it."""
    table = new_table(len(cells))
    owner = np.empty(len(cells), np.int64)
    places = np.empty((len(cells), 3), np.int64)
    count = 0
    for cell in range(len(cells)):
        x = int(np.floor(cells[cell, 0] / _TILE_M))
        y = int(np.floor(cells[cell, 1] / _TILE_M))
        key = cell_key(x, y, layers[cell])
        slot = find_slot(table, key)
        if table[slot, 0] == EMPTY:
            table[slot, 0] = key
            table[slot, 1] = count
            places[count, 0] = x
            places[count, 1] = y
            places[count, 2] = layers[cell]
            count += 1
        owner[cell] = table[slot, 1]
    around = np.empty((count, 9), np.int64)
    for tile in range(count):
        for step in range(9):
            x = places[tile, 0] + step // 3 - 1
            y = places[tile, 1] + step % 3 - 1
            around[tile, step] = table[find_slot(table, cell_key(x, y, places[tile, 2])), 1]
    return owner, places, around


@inner_kernel
def _fit(sums: Array, around: Array, planes: Array) -> None:
    """Fill each tile's height at its corner, two slopes, and its cells if they spread widely."""
    for tile in range(len(around)):
        n = x = y = z = xx = xy = yy = xz = yz = 0.0
        for step in range(9):
            other = around[tile, step]
            if other < 0:
                continue
            # The other tile's sums are about its own corner.
            dx = (step // 3 - 1) * _TILE_M
            dy = (step % 3 - 1) * _TILE_M
            moved_x = sums[other, _X] + dx * sums[other, _N]
            moved_y = sums[other, _Y] + dy * sums[other, _N]
            n += sums[other, _N]
            x += moved_x
            y += moved_y
            z += sums[other, _Z]
            xx += sums[other, _XX] + dx * (sums[other, _X] + moved_x)
            yy += sums[other, _YY] + dy * (sums[other, _Y] + moved_y)
            xy += sums[other, _XY] + dx * sums[other, _Y] + dy * moved_x
            xz += sums[other, _XZ] + dx * sums[other, _Z]
            yz += sums[other, _YZ] + dy * sums[other, _Z]
        if n == 0:
            continue
        xx += _LEVELLING_WEIGHT - x * x / n
        yy += _LEVELLING_WEIGHT - y * y / n
        xy -= x * y / n
        xz -= x * z / n
        yz -= y * z / n
        slope_x = (xz * yy - yz * xy) / (xx * yy - xy * xy)
        slope_y = (yz * xx - xz * xy) / (xx * yy - xy * xy)
        spread = (xx + yy - 2 * _LEVELLING_WEIGHT) / n
        planes[tile, 0] = (z - slope_x * x - slope_y * y) / n
        planes[tile, 1] = slope_x
        planes[tile, 2] = slope_y
        planes[tile, 3] = n if n >= _LEAST_CELLS and spread >= _LEAST_SPREAD_M2 else 0


@inner_kernel
def _surface(cells: Array, layers: Array, counted: Array, surface: Array) -> None:
    """Fill, for each cell: the ground's height under its lowest point, slopes and support."""
    owner, places, around = _find_tiles(cells, layers)
    planes = np.zeros((len(around), 4))
    sums = np.empty((len(around), 9))
    for fit in range(len(_ABOVE_M) + 1):
        sums[:] = 0
        for cell in range(len(cells)):
            tile = np.uint64(owner[cell])
            x = cells[cell, 0] - places[tile, 0] * _TILE_M
            y = cells[cell, 1] - places[tile, 1] * _TILE_M
            z = cells[cell, 2]
            ground = planes[tile, 0] + planes[tile, 1] * x + planes[tile, 2] * y
            if fit == len(_ABOVE_M):
                surface[cell, 0] = ground
                for column in range(1, 4):
                    surface[cell, column] = planes[tile, column]
            elif counted[cell] and -_BELOW_M[fit] < z - ground < _ABOVE_M[fit]:
                terms = (1.0, x, y, z, x * x, x * y, y * y, x * z, y * z)
                for column in range(len(terms)):
                    sums[tile, column] += terms[column]
        if fit < len(_ABOVE_M):
            _fit(sums, around, planes)


@shared(rows_per_part=1)
def _fit_surfaces(cells: Array, label: Array, is_flat: Array, surfaces: Array, part: Part) -> None:
    for which in range(part.start, part.end):
        is_own = which == _OWN
        _surface(cells, label * is_own, is_flat | (not is_own), surfaces[which])


@kernel
def _limits(
    common: Array, own: Array, label: Array, class_heights: Array, height_m: float
) -> Array:
    """For each cell: the greatest height of ground above its lowest point, and two slopes."""
    for cell in range(len(common)):
        common[cell, 0] += height_m
        if own[cell, 3]:
            prevails = own[cell, 3] > _PREVAILING_SHARE * common[cell, 3]
            common[cell, 0] = own[cell, 0] + (class_heights[label[cell]] if prevails else height_m)
            common[cell, 1] = own[cell, 1]
            common[cell, 2] = own[cell, 2]
    return common


@shared(rows_per_part=8192)
def _compare(
    points: Array, rows: Array, owner: Array, cells: Array, limits: Array, above: Array, part: Part
) -> None:
    for index in range(part.start, part.end):
        row = np.uint64(rows[index])
        cell = np.uint32(owner[index])
        x = points[row, 0] * _M_PER_UNIT - cells[cell, 0]
        y = points[row, 1] * _M_PER_UNIT - cells[cell, 1]
        rise = limits[cell, 1] * x + limits[cell, 2] * y
        above[row] = points[row, 2] * _M_PER_UNIT > limits[cell, 0] + rise
