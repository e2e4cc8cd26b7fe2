"""Freely turned boxes, cylinders and ellipsoids, and the sets of them that things are built of."""

import math
from typing import NamedTuple

import numpy as np

from pc_perception.arrays import Array, kernel

Vector = tuple[float, float, float]
ORIGIN: Vector = (0.0, 0.0, 0.0)

BOX, CYLINDER = range(2)
# In its own frame a solid has unit half sizes, and is cut to a ball. This one cuts nothing off.
_WHOLE = math.sqrt(3)
_THINNEST_M = 1e-4


class Surface(NamedTuple):
    """What a solid is made of, and the class of its points."""

    label: int
    reflectance: float
    gaps: float = 0.0  # the share of rays that pass through, as through wire or glass
    depth_m: float = 0.0  # the mean distance that a ray goes in before it hits, as into leaves
    rough_m: float = 0.0  # the mean scatter of returns along the ray, as on grass
    lumps_m: float = 0.0  # the height of smooth bumps, as on a field or on clothes


# The columns of `turn` are the solid's own axes. A cylinder's axis is the last.
SOLID = np.dtype(
    [
        ("centre", "f8", 3),
        ("half", "f8", 3),
        ("turn", "f8", (3, 3)),
        ("form", "f8"),
        ("ball", "f8"),
        *((name, "f8") for name in Surface._fields),
    ]
)


def _turn(pitch: float, yaw: float) -> tuple[float, ...]:
    """A rotation matrix row by row: about y, which lowers +x, and then about z."""
    cos_p, sin_p = math.cos(pitch), math.sin(pitch)
    cos_y, sin_y = math.cos(yaw), math.sin(yaw)
    first = (cos_y * cos_p, -sin_y, cos_y * sin_p)
    second = (sin_y * cos_p, cos_y, sin_y * sin_p)
    return (*first, *second, -sin_p, 0.0, cos_p)


def rotation(pitch: float = 0.0, yaw: float = 0.0) -> Array:
    """(3, 3): about y and then about z, in radians."""
    return np.array(_turn(pitch, yaw)).reshape(3, 3)


class Solids:
    """A thing or a place, in metres with z up. A thing stands on its origin and faces +x.

    A shape is given by its full size, and by where the middle of its underside is before it is
    turned about its centre.
    """

    def __init__(self) -> None:
        self._rows: list[tuple[float, ...]] = []
        self._tables: list[Array] = []

    @property
    def table(self) -> Array:
        """(n,) SOLID records."""
        if self._rows or len(self._tables) != 1:
            own = np.array(self._rows, np.float64).reshape(-1)
            parts = [table.view(np.float64) for table in self._tables]
            self._tables = [np.concatenate([*parts, own]).view(SOLID)]
            self._rows = []
        return self._tables[0]

    def _add(
        self,
        surface: Surface,
        size: Vector,
        at: Vector,
        turn: tuple[float, ...],
        shape: int,
        ball: float,
    ) -> None:
        half = [max(side, _THINNEST_M) / 2 for side in size]
        self._rows.append((at[0], at[1], at[2] + half[2], *half, *turn, shape, ball, *surface))

    def box(
        self,
        surface: Surface,
        size: Vector,
        at: Vector = ORIGIN,
        *,
        pitch: float = 0.0,
        yaw: float = 0.0,
        rounding: float = 0.0,
    ) -> None:
        """A rounding of 0.45 takes the corners off, and one of 1 leaves an ellipsoid."""
        self._add(surface, size, at, _turn(pitch, yaw), BOX, _WHOLE + rounding * (1 - _WHOLE))

    def ellipsoid(
        self, surface: Surface, size: Vector, at: Vector = ORIGIN, *, pitch: float = 0.0
    ) -> None:
        """The ellipsoid that fills a box."""
        self.box(surface, size, at, pitch=pitch, rounding=1.0)

    def cylinder(self, surface: Surface, size: Vector, at: Vector = ORIGIN) -> None:
        """Upright, and elliptic where its first two sizes differ."""
        self._add(surface, size, at, _turn(0, 0), CYLINDER, _WHOLE)

    def rod(
        self,
        surface: Surface,
        start: Vector,
        end: Vector,
        thickness: float,
        *,
        width: float | None = None,
        rounded: bool = False,
    ) -> None:
        """A cylinder between two points. `width` is its size across the plane that it leans in.

        A rounded rod tapers to both ends and overlaps them, as a limb does its joints.
        """
        x, y, z = (b - a for a, b in zip(start, end, strict=True))
        length = math.hypot(x, y, z) + thickness * rounded
        yaw = math.atan(y / x) if x else math.pi / 2 * bool(y)
        pitch = math.atan2(x * math.cos(yaw) + y * math.sin(yaw), z)
        at = (start[0] + x / 2, start[1] + y / 2, start[2] + (z - length) / 2)
        size = (thickness, width or thickness, length)
        self._add(surface, size, at, _turn(pitch, yaw), CYLINDER, 1.15 if rounded else _WHOLE)

    def slab(
        self, surface: Surface, x: tuple[float, float], y: tuple[float, float], top: float
    ) -> None:
        """Level ground between those bounds."""
        size = (x[1] - x[0], y[1] - y[0], top + 1)
        self.box(surface, size, (sum(x) / 2, sum(y) / 2, -1))

    def slope(self, surface: Surface, foot: Vector, size: Vector, yaw: float) -> None:
        """Ground that rises from the middle of its low edge: its run, width and rise."""
        run, width, rise = size
        angle = math.atan2(rise, run)
        thickness = rise + 0.2
        along = run / 2 + math.sin(angle) * thickness / 2
        middle_z = foot[2] + rise / 2 - math.cos(angle) * thickness / 2
        x = foot[0] + along * math.cos(yaw)
        y = foot[1] + along * math.sin(yaw)
        size = (math.hypot(run, rise), width, thickness)
        self.box(surface, size, (x, y, middle_z - thickness / 2), pitch=-angle, yaw=yaw)

    def put(self, other: "Solids", at: Vector = ORIGIN, yaw: float = 0.0) -> None:
        """Add a copy of other solids, turned about z and then moved."""
        self.put_turned(other, rotation(yaw=yaw), at)

    def put_turned(self, other: "Solids", turn: Array, at: Vector = ORIGIN) -> None:
        """Add a copy of other solids, turned by a (3, 3) matrix and then moved."""
        table = other.table.view(np.float64).copy().view(SOLID)
        _move(table, turn, np.array(at, np.float64))
        self._tables.append(table)

    def put_table(self, table: Array) -> None:
        """Add SOLID records as they are."""
        self._tables.append(table)

    def bounds(self, below_m: float = math.inf) -> tuple[Array, Array]:
        """The low and high corners of a box about those solids that reach below a height."""
        return _bounds(self.table, below_m)


@kernel
def _move(table: Array, turn: Array, shift: Array) -> None:
    before = np.empty((3, 4))
    for solid in table:
        for row in range(3):
            before[row, 3] = solid.centre[row]
            for axis in range(3):
                before[row, axis] = solid.turn[row, axis]
        for row in range(3):
            solid.centre[row] = shift[row] + _product(turn, before, row, 3)
            for axis in range(3):
                solid.turn[row, axis] = _product(turn, before, row, axis)


@kernel
def _product(left: Array, right: Array, row: int, column: int) -> float:
    total = 0.0
    for k in range(3):
        total += left[row, k] * right[k, column]
    return total


@kernel
def reach_of(solid: np.record, axis: int) -> float:
    """How far a solid reaches from its centre along one of the world's axes, at most."""
    straight = squared = 0.0
    for own in range(3):
        step = solid.turn[axis, own] * solid.half[own]
        straight += abs(step)
        squared += step * step
    return min(straight, solid.ball * math.sqrt(squared))


@kernel
def _bounds(table: Array, below_m: float) -> tuple[Array, Array]:
    low = np.full(3, np.inf)
    high = np.full(3, -np.inf)
    for solid in table:
        if solid.centre[2] - reach_of(solid, 2) < below_m:
            for axis in range(3):
                low[axis] = min(low[axis], solid.centre[axis] - reach_of(solid, axis))
                high[axis] = max(high[axis], solid.centre[axis] + reach_of(solid, axis))
    return low, high
