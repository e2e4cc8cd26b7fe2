"""Tells whether a cloud's rays have passed through a spot, from its nearest return each way."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.pipeline.anchor import Affine, anchored

_BEARINGS = 512
_SLOPES = 80
# Slopes are squashed to -1..1 by s / (|s| + this), which makes bins finest near the horizon.
_SLOPE_SCALE = 0.5
# The stride through a cloud is odd, so that it meets every beam.
_MOST_RAYS = 30_000
_BEYOND_M = 0.25
# A thing that was seen by one beam reaches down at least this far, and no ray passes just under it.
_UNDER_M = 0.12
_RANGE, _SLOPE = range(2)


@kernel
def _bearing_bin(x: float, y: float) -> float:
    """Rises with the bearing from 0 to the number of bins, and needs no arctangent."""
    turn = y / (abs(x) + abs(y) + 1e-9)
    return (turn + 1 if x >= 0 else 3 - turn) * (_BEARINGS / 4)


@kernel
def _slope_bin(slope: float) -> int:
    return min(int((slope / (abs(slope) + _SLOPE_SCALE) + 1) * (_SLOPES / 2)), _SLOPES - 1)


@kernel
def nearest_returns(
    points: Array, labels: Array, affine: Affine, sensor: Array, is_wanted: bool
) -> Array:
    """For each bin of bearing and slope: the level range of its nearest return, and its slope."""
    returns = np.full((_BEARINGS, _SLOPES, 2), np.inf, np.float32)
    for row in range(0, len(points) * is_wanted, len(points) // _MOST_RAYS | 1):
        if labels[row] == INVALID_LABEL:
            continue
        x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
        x -= sensor[0]
        y -= sensor[1]
        distance = math.sqrt(x * x + y * y) + 1e-6
        slope = (z - sensor[2]) / distance
        bearing = int(_bearing_bin(x, y)) % _BEARINGS
        rise = _slope_bin(slope)
        if distance < returns[bearing, rise, _RANGE]:
            returns[bearing, rise, _RANGE] = distance
            returns[bearing, rise, _SLOPE] = slope
    return returns


@kernel
def is_seen_through(
    returns: Array, offset: tuple[float, float, float, float], width_m: float
) -> bool:
    """Whether some ray went through an upright stick, and none ended at it.

    `offset` is its x and y, and the heights of its two ends, all from the sensor.
    """
    x, y, bottom, top = offset
    distance = math.sqrt(x * x + y * y) + 1e-6
    lowest = (bottom - _UNDER_M) / distance
    highest = (top + abs(top) * width_m / distance) / distance  # it may be anywhere in its cell
    middle = int(_bearing_bin(x, y))
    reach = min(int(width_m / distance * _BEARINGS / 8) + 1, _BEARINGS // 16)
    has_passed = False
    for step in range(-reach, reach + 1):
        bearing = (middle + step) % _BEARINGS
        for rise in range(_slope_bin(lowest), _slope_bin(highest) + 1):
            found = returns[bearing, rise, _RANGE]
            slope = returns[bearing, rise, _SLOPE]
            if abs(found - distance) < width_m and slope * distance > bottom - width_m / 2:
                return False
            has_passed |= step == 0 and lowest <= slope <= highest and found > distance + _BEYOND_M
    return has_passed
