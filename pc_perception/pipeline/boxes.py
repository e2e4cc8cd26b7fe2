"""The shapes of groups of points: their boxes, and where a group of people comes apart."""

import math

import numpy as np

from pc_perception.arrays import Array, inner_kernel, kernel

# The directions in which an outline is measured, evenly spread over half a turn.
OUTLINE_AXES = np.array([(math.cos(k * math.pi / 4), math.sin(k * math.pi / 4)) for k in range(4)])
_YAWS = 18
_MOST_POINTS_FOR_YAW = 150
# Above the hips one person's points spread less than this, and those of two side by side more.
_WIDEST_SPREAD_M = 0.21
_UPPER_BODY_SHARE = 0.55
_TALLEST_LYING_M = 0.55
_HEAD_M = 0.2
_CLOSEST_HEADS_M = 0.32
_LEAST_PART_SHARE = 0.12
_LEAST_PART_POINTS = 4
_LARGEST_CAR_M = (5.2, 2.2)
_SLACK_M = 0.3
_WIDEST_BREAK_M = 1.5
_LARGEST_PIECE_SHARE = 0.5


@kernel
def _span(xyz: Array, step: int, cos: float, sin: float) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for row in range(0, len(xyz), step):
        along = xyz[row, 0] * cos + xyz[row, 1] * sin
        low = min(low, along)
        high = max(high, along)
    return low, high


@kernel
def _best_yaw(xyz: Array) -> float:
    """That of the box whose sides the points lie closest to, as a sensor sees only sides."""
    step = len(xyz) // _MOST_POINTS_FOR_YAW + 1
    best, least = 0.0, np.inf
    for turn in range(_YAWS):
        yaw = turn * math.pi / 2 / _YAWS
        cos, sin = math.cos(yaw), math.sin(yaw)
        back, front = _span(xyz, step, cos, sin)
        right, left = _span(xyz, step, -sin, cos)
        apart = 0.0
        for row in range(0, len(xyz), step):
            along = xyz[row, 0] * cos + xyz[row, 1] * sin
            across = xyz[row, 1] * cos - xyz[row, 0] * sin
            apart += min(along - back, front - along, across - right, left - across)
        if apart < least:
            best, least = yaw, apart
    return best


@kernel
def fit_boxes(xyz: Array, starts: Array) -> tuple[Array, Array, Array, Array]:
    """For each run of (n, 3) points: its box's centre, size and yaw, and its (4, 2) outline.

    The length is the longer side. The outline is the least and greatest reach along each axis.
    """
    count = len(starts) - 1
    centres = np.empty((count, 3))
    sizes = np.empty((count, 3))
    yaws = np.empty(count)
    outlines = np.empty((count, len(OUTLINE_AXES), 2))
    for index in range(count):
        own = xyz[starts[index] : starts[index + 1]]
        yaw = _best_yaw(own)
        cos, sin = math.cos(yaw), math.sin(yaw)
        back, front = _span(own, 1, cos, sin)
        right, left = _span(own, 1, -sin, cos)
        bottom, top = own[:, 2].min(), own[:, 2].max()
        centres[index, 0] = ((back + front) * cos - (right + left) * sin) / 2
        centres[index, 1] = ((back + front) * sin + (right + left) * cos) / 2
        centres[index, 2] = (bottom + top) / 2
        sizes[index, 0] = max(front - back, left - right)
        sizes[index, 1] = min(front - back, left - right)
        sizes[index, 2] = top - bottom
        yaws[index] = yaw if front - back >= left - right else yaw - math.pi / 2
        for axis in range(len(OUTLINE_AXES)):
            low, high = _span(own, 1, OUTLINE_AXES[axis, 0], OUTLINE_AXES[axis, 1])
            outlines[index, axis, 0] = low
            outlines[index, axis, 1] = high
    return centres, sizes, yaws, outlines


@kernel
def owners_of_pieces(xyz: Array, starts: Array, can_own: Array, can_join: Array) -> Array:
    """For runs of points, the largest first: the run that each is a piece of, or itself."""
    centres, sizes, yaws, _ = fit_boxes(xyz, starts)
    counts = np.diff(starts)
    owners = np.arange(len(counts))
    for piece in np.flatnonzero(can_join):
        own = xyz[starts[piece] : starts[piece + 1]]
        nearest = _WIDEST_BREAK_M
        for whole in range(piece):
            is_larger = counts[piece] < _LARGEST_PIECE_SHARE * counts[whole]
            apart = np.abs(centres[piece] - centres[whole]).max()
            if not (can_own[whole] and is_larger and apart < sizes[whole, 0] + _LARGEST_CAR_M[0]):
                continue
            gap = longest = 0.0
            shortest = np.inf
            for side in range(2):
                angle = yaws[whole] + side * math.pi / 2
                middle = centres[whole, 0] * math.cos(angle) + centres[whole, 1] * math.sin(angle)
                low, high = _span(own, 1, math.cos(angle), math.sin(angle))
                half = sizes[whole, side] / 2
                gap = max(gap, low - middle - half, middle - half - high)
                joined = max(high, middle + half) - min(low, middle - half)
                longest = max(longest, joined)
                shortest = min(shortest, joined)
            fits = longest < max(_LARGEST_CAR_M[0], sizes[whole, 0] + _SLACK_M)
            fits &= shortest < max(_LARGEST_CAR_M[1], sizes[whole, 1] + _SLACK_M)
            if fits and gap < nearest:
                nearest = gap
                owners[piece] = owners[whole]
    return owners


@kernel
def one_side_of_pair(xyz: Array) -> Array:
    """(n,) bool: one of two parts if these points are of several people, or else none."""
    nobody = np.zeros(len(xyz), np.bool_)
    z = xyz[:, 2]
    height = z.max() - z.min()
    is_upper = z > z.max() - _UPPER_BODY_SHARE * max(height, 1.5)
    x = xyz[:, 0] - xyz[:, 0][is_upper].mean()
    y = xyz[:, 1] - xyz[:, 1][is_upper].mean()
    angle = math.atan2(2 * (x * y)[is_upper].sum(), (x * x - y * y)[is_upper].sum()) / 2
    along = x * math.cos(angle) + y * math.sin(angle)
    upper = along[is_upper]
    if height < _TALLEST_LYING_M or upper.std() < _WIDEST_SPREAD_M:
        return nobody
    # Cut where the fewest points are, and sooner in the middle than where an arm comes off.
    ordered = np.sort(upper)
    least = max(int(_LEAST_PART_SHARE * len(upper)), _LEAST_PART_POINTS)
    reach = max(least // 2, 1)
    cut, widest = 0.0, 0.0
    for place in range(least, len(upper) - least + 1):
        gap = ordered[place + reach - 1] - ordered[place - reach]
        gap *= math.sqrt(place * (len(upper) - place))
        if gap > widest:
            cut, widest = (ordered[place + reach - 1] + ordered[place - reach]) / 2, gap
    if not widest:
        return nobody
    side = along > cut
    # A cyclist, or someone who bends over, is as wide as two, and has only one head.
    apart = _head(along[side], z[side]) - _head(along[~side], z[~side])
    return side if apart > _CLOSEST_HEADS_M else nobody


@inner_kernel
def _head(along: Array, z: Array) -> float:
    """Where the highest points are."""
    return along[z > z.max() - _HEAD_M].mean()
