"""Casts rays at solids: many from one origin, or a few straight down."""

import math
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.classes import GROUND, STREET
from pc_perception.simulator.solids import CYLINDER, Vector, reach_of

# Rays are sorted into a grid of directions, and a solid meets only the cells that it may cover.
_COLUMNS = 256
_ROWS = 48
_GROUND_SET = STREET.class_set(GROUND)
_FLATTEST_LUMP_COSINE = 0.07
_SKY_M = 100.0
# The heights above the ground at which a solid is in the way of something that stands there.
_IN_THE_WAY_M = (0.08, 1.6)


@dataclass(frozen=True)
class Hits:
    """One entry for each ray."""

    distance: Array  # metres, or infinity where the ray hit nothing
    solid: Array  # the row of the solid that it hit
    cosine: Array  # of the angle between the ray and the surface's normal


def cast(table: Array, origin: Vector, rays: Array, seed: int) -> Hits:
    """Where (N, 3) unit rays first hit the SOLID records."""
    rays = np.ascontiguousarray(rays, np.float64)
    x, y, z = (float(value) for value in origin)
    return Hits(*_cast(table, (x, y, z), rays, seed % 2**32))


def is_ground(labels: Array) -> Array:
    """Which of the simulator's labels are those of ground."""
    return np.isin(labels, STREET.ids(GROUND))


@kernel
def _local(solid: np.record, x: float, y: float, z: float) -> Vector:
    """A direction in the frame in which the solid has unit half sizes."""
    turn = solid.turn
    return (
        (turn[0, 0] * x + turn[1, 0] * y + turn[2, 0] * z) / solid.half[0],
        (turn[0, 1] * x + turn[1, 1] * y + turn[2, 1] * z) / solid.half[1],
        (turn[0, 2] * x + turn[1, 2] * y + turn[2, 2] * z) / solid.half[2],
    )


@kernel
def _local_point(solid: np.record, point: Vector) -> Vector:
    centre = solid.centre
    return _local(solid, point[0] - centre[0], point[1] - centre[1], point[2] - centre[2])


@kernel
def _slab(start: float, step: float) -> tuple[float, float]:
    scale = 1 / (step if abs(step) > 1e-12 else 1e-12)
    return -start * scale - abs(scale), -start * scale + abs(scale)


@kernel
def _round(square: float, mixed: float, constant: float) -> tuple[float, float]:
    """Where square t² + 2 mixed t + constant is negative."""
    square = max(square, 1e-24)
    discriminant = mixed * mixed - square * constant
    if discriminant <= 0:
        return np.inf, -np.inf
    root = math.sqrt(discriminant)
    return (-mixed - root) / square, (-mixed + root) / square


@kernel
def _inside(solid: np.record, start: Vector, step: Vector) -> tuple[float, float]:
    """The distances at which a ray in the solid's own frame enters and leaves it."""
    x, y, z = start
    u, v, w = step
    flat_square = u * u + v * v
    flat_mixed = x * u + y * v
    flat_constant = x * x + y * y
    enter, leave = _round(
        flat_square + w * w, flat_mixed + z * w, flat_constant + z * z - solid.ball**2
    )
    if enter > leave:
        return enter, leave
    z_in, z_out = _slab(z, w)
    if solid.form == CYLINDER:
        side_in, side_out = _round(flat_square, flat_mixed, flat_constant - 1)
    else:
        x_in, x_out = _slab(x, u)
        y_in, y_out = _slab(y, v)
        side_in = max(x_in, y_in)
        side_out = min(x_out, y_out)
    return max(enter, z_in, side_in), min(leave, z_out, side_out)


@kernel
def _cosine(solid: np.record, start: Vector, step: Vector, distance: float) -> float:
    x = start[0] + step[0] * distance
    y = start[1] + step[1] * distance
    z = start[2] + step[2] * distance
    on_ball = math.sqrt(x * x + y * y + z * z) / solid.ball
    on_side = math.hypot(x, y) if solid.form == CYLINDER else max(abs(x), abs(y))
    if on_ball < max(on_side, abs(z)):
        if abs(z) > on_side:
            x = y = 0.0
        else:
            z = 0.0
            if solid.form != CYLINDER:
                x *= abs(x) == on_side
                y *= abs(y) == on_side
    half = solid.half
    length = math.sqrt((x / half[0]) ** 2 + (y / half[1]) ** 2 + (z / half[2]) ** 2)
    return abs(x * step[0] + y * step[1] + z * step[2]) / max(length, 1e-12)


@kernel
def _lumps(x: float, y: float, z: float) -> float:
    """A smooth field of about unit size, with wavelengths from 0.4 to 5 m."""
    wide = math.sin(1.1 * x + 0.7 * z + 1.5 * math.sin(0.9 * y))
    middle = math.sin(3.7 * y + 4.1 * z + 2 * wide) * math.sin(3.1 * x - 1.3 * y + 2.3 * z)
    fine = math.sin(11 * x + 9 * y + 13 * z + 5 * middle)
    return 0.8 * wide + middle + 0.35 * fine


@kernel
def _column(azimuth: float) -> int:
    return math.floor(azimuth / math.tau * _COLUMNS)


@kernel
def _row(sine: float) -> int:
    return min(int((sine + 1) / 2 * _ROWS), _ROWS - 1)


@kernel
def _by_cell(rays: Array) -> tuple[Array, Array]:
    """The rays' indices cell by cell, and where each cell's start."""
    cells = np.empty(len(rays), np.int64)
    starts = np.zeros(_COLUMNS * _ROWS + 2, np.int64)
    for ray in range(len(rays)):
        column = _column(math.atan2(rays[ray, 1], rays[ray, 0])) % _COLUMNS
        cells[ray] = column * _ROWS + _row(rays[ray, 2])
        starts[cells[ray] + 2] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    order = np.empty(len(rays), np.int64)
    for ray in range(len(rays)):
        order[starts[cells[ray] + 1]] = ray
        starts[cells[ray] + 1] += 1
    return order, starts


@kernel
def _cover(solid: np.record, origin: Vector) -> tuple[int, int, int, int, float]:
    """The first and last column and row that a solid may cover, and its least distance."""
    x = solid.centre[0] - origin[0]
    y = solid.centre[1] - origin[1]
    z = solid.centre[2] - origin[2]
    reach_x = reach_of(solid, 0)
    reach_y = reach_of(solid, 1)
    near = math.hypot(max(abs(x) - reach_x, 0.0), max(abs(y) - reach_y, 0.0))
    far = math.hypot(abs(x) + reach_x, abs(y) + reach_y)
    bottom = z - reach_of(solid, 2)
    top = z + reach_of(solid, 2)
    first_row = _row(math.sin(math.atan2(bottom, far if bottom > 0 else near)))
    last_row = _row(math.sin(math.atan2(top, near if top > 0 else far)))
    if near == 0:
        return 0, _COLUMNS - 1, first_row, last_row, near
    right = left = 0.0
    for corner_x in (x - reach_x, x + reach_x):
        for corner_y in (y - reach_y, y + reach_y):
            angle = math.atan2(x * corner_y - y * corner_x, x * corner_x + y * corner_y)
            right = min(right, angle)
            left = max(left, angle)
    bearing = math.atan2(y, x)
    return _column(bearing + right), _column(bearing + left), first_row, last_row, near


@kernel
def _cast(table: Array, origin: Vector, rays: Array, seed: int) -> tuple[Array, Array, Array]:
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, not NumPy's)
    order, starts = _by_cell(rays)
    distance = np.full(len(rays), np.inf)
    hit = np.zeros(len(rays), np.int64)
    for index in range(len(table)):
        solid = table[index]
        start = _local_point(solid, origin)
        first_column, last_column, first_row, last_row, near = _cover(solid, origin)
        for column in range(first_column, last_column + 1):
            cell = column % _COLUMNS * _ROWS
            for place in range(starts[cell + first_row], starts[cell + last_row + 1]):
                ray = order[place]
                if distance[ray] < near:
                    continue
                step = _local(solid, rays[ray, 0], rays[ray, 1], rays[ray, 2])
                enter, leave = _inside(solid, start, step)
                leave = min(leave, distance[ray])
                if not 0 < enter < leave:
                    continue
                if solid.gaps and np.random.random() < solid.gaps:  # noqa: NPY002
                    continue
                if solid.depth_m:
                    enter += np.random.exponential() * solid.depth_m  # noqa: NPY002
                if enter < leave:
                    distance[ray] = enter
                    hit[ray] = index
    return distance, hit, _texture(table, origin, rays, distance, hit)


@kernel
def _texture(table: Array, origin: Vector, rays: Array, distance: Array, hit: Array) -> Array:
    """Move each hit along its ray by its surface's lumps and roughness. Returns the cosines."""
    cosine = np.zeros(len(rays))
    for ray in range(len(rays)):
        reach = distance[ray]
        if reach == np.inf:
            continue
        solid = table[hit[ray]]
        u, v, w = rays[ray, 0], rays[ray, 1], rays[ray, 2]
        cosine[ray] = _cosine(solid, _local_point(solid, origin), _local(solid, u, v, w), reach)
        shift = 0.0
        if solid.lumps_m:
            lump = _lumps(origin[0] + u * reach, origin[1] + v * reach, origin[2] + w * reach)
            flattest = _FLATTEST_LUMP_COSINE if _is_ground(solid) else 1.0
            shift -= solid.lumps_m * lump / max(cosine[ray], flattest)
        if solid.rough_m:
            shift += solid.rough_m * (np.random.exponential() - 1)  # noqa: NPY002
        if solid.rough_m or solid.depth_m:  # leaves and blades face every way
            cosine[ray] = 0.2 + 0.8 * np.random.random()  # noqa: NPY002
        distance[ray] = max(reach + shift, reach / 2)
    return cosine


@kernel
def _is_ground(solid: np.record) -> bool:
    return bool(_GROUND_SET >> int(solid.label) & 1)


@kernel
def _heights(solid: np.record, x: float, y: float) -> tuple[float, float]:
    """The top and the bottom of a solid on a vertical line; the top is lower if it is missed."""
    apart = (x - solid.centre[0]) ** 2 + (y - solid.centre[1]) ** 2
    if apart > solid.half[0] ** 2 + solid.half[1] ** 2 + solid.half[2] ** 2:
        return -np.inf, np.inf
    start = _local_point(solid, (x, y, _SKY_M))
    enter, leave = _inside(solid, start, _local(solid, 1e-7, 0.0, -1.0))
    return (_SKY_M - enter, _SKY_M - leave) if enter < leave else (-np.inf, np.inf)


@kernel
def footing(table: Array, x: float, y: float) -> tuple[float, int]:
    """The height and the label of the ground at a spot. The label is -1 where nothing can stand."""
    height = -np.inf
    label = -1
    for solid in table:
        top = _heights(solid, x, y)[0] if _is_ground(solid) else -np.inf
        if top > height:
            height = top
            label = int(solid.label)
    for solid in table:
        if not _is_ground(solid):
            top, bottom = _heights(solid, x, y)
            if top > height + _IN_THE_WAY_M[0] and bottom < height + _IN_THE_WAY_M[1]:
                return height, -1
    return height, label
