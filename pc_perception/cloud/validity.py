"""Marks the points of an encoded cloud that are no real returns."""

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import INVALID, UNITS_PER_M

_SLOTS = 1 << 13
# Dual and triple returns repeat a point honestly. No surface returns the same one this often.
LEAST_PILE = 16
# One for each sensor of a merged cloud. With more, the cloud just holds its points many times.
MOST_PILES = 8
# A miss that is placed at the greatest range may be rounded to just within it.
_ROUNDING_M = 0.002


def range_in_units(nearest_m: float, farthest_m: float) -> tuple[float, float]:
    """The span of encoded ranges that `exclude_by_range` leaves."""
    farthest_m = farthest_m - _ROUNDING_M if farthest_m else np.inf
    return nearest_m * UNITS_PER_M, farthest_m * UNITS_PER_M


def exclude_by_range(points: Array, nearest_m: float, farthest_m: float) -> None:
    """Invalidate points outside those ranges from the origin. A `farthest_m` of 0 is no limit."""
    if nearest_m or farthest_m:
        _exclude_by_range(points, *range_in_units(nearest_m, farthest_m))


def exclude_piles(points: Array) -> None:
    """Invalidate the missing returns of a cloud that was moved into another frame.

    They were zeros, and are now a pile of points at one spot: the sensor's.
    """
    table = _tally(points)
    piles = table.take(np.flatnonzero(table[:, 3] >= LEAST_PILE), axis=0)
    if len(piles) <= MOST_PILES:
        for x, y, z, _ in piles.tolist():
            _exclude_spot(points, x, y, z)


@kernel
def _exclude_by_range(points: Array, nearest: float, farthest: float) -> None:
    for row in range(len(points)):
        squared = 0.0
        for axis in range(3):
            squared += np.float64(points[row, axis]) ** 2
        if not nearest**2 <= squared < farthest**2:
            points[row, 3] = INVALID


@kernel
def _tally(points: Array) -> Array:
    """Rows of x, y, z and a count: in each slot, by how much one spot outnumbers the others."""
    table = np.zeros((_SLOTS, 4), np.int32)
    for row in range(len(points)):
        if points[row, 3] == INVALID:
            continue
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        slot = np.uint32(x * 73_856_093 + y * 19_349_663 + z * 83_492_791 >> 8 & _SLOTS - 1)
        if table[slot, 0] == x and table[slot, 1] == y and table[slot, 2] == z:
            table[slot, 3] += 1
        elif table[slot, 3] > 1:
            table[slot, 3] -= 1
        else:
            table[slot, 0] = x
            table[slot, 1] = y
            table[slot, 2] = z
            table[slot, 3] = 1
    return table


@kernel
def _exclude_spot(points: Array, x: int, y: int, z: int) -> None:
    for row in range(len(points)):
        if points[row, 0] == x and points[row, 1] == y and points[row, 2] == z:
            points[row, 3] = INVALID
