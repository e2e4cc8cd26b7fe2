"""The form in which training and every back end take a cloud: (N, 4) int32.

Columns 0 to 2 are fixed-point coordinates, 8,192 units to a block's edge (0.6 mm). They wrap around
every 2,621 km and only differences are ever used, so map coordinates need no origin and lose
nothing. Column 3 is INVALID, NO_INTENSITY, or the intensity's rank within the cloud from 1 to 255.

A fine encoding, for networks of single points, has ten more bits of each coordinate there instead.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.mount import Mount
from pc_perception.errors import CloudError
from pc_perception.parallel import ALONE, Crew, Part, shared

BLOCK_SIZE_M = 5.0
BLOCK_BITS = 13
UNITS_PER_M = (1 << BLOCK_BITS) / BLOCK_SIZE_M
INVALID = -1
NO_INTENSITY = 0
INVALID_LABEL = 255

# Absurd coordinates are clamped to a value that wraps to 655 km, away from any sensor's origin.
FARTHEST_UNITS = float((1 << 40) + (1 << 30))
# Intensities are ranked by a float32's top 16 bits, which tell all of 0..255 apart at any scale.
RANK_BINS = 1 << 16
_FINE_BITS = 10


def encode(
    xyz: ArrayLike,
    intensity: ArrayLike | None = None,
    mount: Mount | None = None,
    *,
    fine: bool = False,
    crew: Crew = ALONE,
) -> Array:
    """Encode (N, 3) metres and (N,) intensities of any scale.

    A point is invalid if a coordinate is not finite, if all three are zero, or if it lies on the
    robot's body. The result does not depend on the order of the points.
    """
    xyz = as_coordinates(xyz)
    mount = mount or Mount()
    points = np.empty((len(xyz), 4), np.int32)
    placement = (to_units(mount), body_bounds(mount))
    crew.share(_quantise, len(points), *_columns(xyz), *placement, fine, points)
    if intensity is not None and not fine:
        rank_intensity(intensity, points, crew)
    return points


def to_units(mount: Mount) -> Array:
    """(3, 3) from a cloud's own frame to level fixed-point units."""
    return np.array(mount.rotation, np.float64, order="C") * UNITS_PER_M


def body_bounds(mount: Mount) -> Array:
    """(6,) the robot's body, or a box that holds nothing."""
    return np.array((0,) * 6 if mount.body_box_m is None else mount.body_box_m, np.float64)


def within_block(points: Array) -> Array:
    """(N, 3) float32 from 0 to 1: where the valid points of a fine encoding lie in their blocks."""
    fraction = points[:, 3:] >> _FINE_BITS * np.arange(3, dtype=np.int32) & (1 << _FINE_BITS) - 1
    units = (points[:, :3] & (1 << BLOCK_BITS) - 1) << _FINE_BITS | fraction
    return units.astype(np.float32) / np.float32(1 << BLOCK_BITS + _FINE_BITS)


def rank_intensity(intensity: ArrayLike, points: Array, crew: Crew = ALONE) -> None:
    """Fill in an encoded cloud's ranks. A constant intensity says nothing, and counts as none."""
    with np.errstate(over="ignore"):
        bits = as_intensities(intensity, len(points)).astype(np.float32).view(np.uint32)
    counts = np.zeros((crew.threads, RANK_BINS), np.int32)
    crew.share(_count_bins, len(points), bits, points, counts)
    crew.share(_assign_ranks, len(points), bits, _ranks_of_bins(counts), points)


def as_intensities(values: ArrayLike, count: int) -> Array:
    """(count,) real numbers, or an error that says what else they are."""
    intensity = as_numbers(values, "intensity")
    if intensity.shape not in ((count,), (count, 1)):
        raise CloudError(f"intensity must have shape ({count},), not {intensity.shape}")
    return intensity.reshape(count)


def as_coordinates(values: ArrayLike) -> Array:
    """(N, 3) float32 or float64, or an error that says what else they are."""
    xyz = as_numbers(values, "xyz")
    if xyz.ndim != 2 or xyz.shape[1] != 3:
        raise CloudError(f"xyz must have shape (N, 3), not {xyz.shape}")
    return xyz if xyz.dtype == np.float32 else xyz.astype(np.float64, copy=False)


def as_numbers(values: ArrayLike, name: str) -> Array:
    """An array of real numbers, or an error that names them."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise CloudError(f"{name} is not a rectangular array: {error}") from error
    if array.dtype.kind not in "fiu":
        raise CloudError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _columns(xyz: Array) -> tuple[Array, Array, Array]:
    # numba compiles once per memory layout and per write flag, which would stall a running node.
    # Read-only columns of a strided view always have the same type, unless they have one row.
    if len(xyz) < 2:
        xyz = np.resize(xyz, (2, 3))
    elif xyz.strides[0] == xyz.itemsize:
        xyz = np.ascontiguousarray(xyz)
    view = xyz.view()
    view.flags.writeable = False
    return view[:, 0], view[:, 1], view[:, 2]


@shared(rows_per_part=4096)
def _quantise(
    xs: Array,
    ys: Array,
    zs: Array,
    scale: Array,
    body: Array,
    fine: bool,
    points: Array,
    part: Part,
) -> None:
    for i in range(part.start, part.end):
        x, y, z = np.float64(xs[i]), np.float64(ys[i]), np.float64(zs[i])
        finite = math.isfinite(x) and math.isfinite(y) and math.isfinite(z)
        on_body = body[0] < x < body[3] and body[1] < y < body[4] and body[2] < z < body[5]
        if not finite or on_body or (x == 0 and y == 0 and z == 0):
            points[i, 0] = points[i, 1] = points[i, 2] = 0
            points[i, 3] = INVALID
            continue
        fractions = np.int64(0)
        for axis in range(3):
            units = scale[axis, 0] * x + scale[axis, 1] * y + scale[axis, 2] * z
            units = units if abs(units) < FARTHEST_UNITS else FARTHEST_UNITS
            finely = np.int64(np.floor(units * (1 << _FINE_BITS)))
            points[i, axis] = finely >> _FINE_BITS
            fractions |= (finely & (1 << _FINE_BITS) - 1) << _FINE_BITS * axis
        points[i, 3] = fractions if fine else NO_INTENSITY


@kernel
def _bin(bits: int) -> int:
    """Order-preserving bin of a float32's bits; 0 for NaN."""
    magnitude = bits & 0x7FFFFFFF
    if magnitude > 0x7F800000:
        return 0
    return RANK_BINS // 2 - (magnitude >> 16) if bits >> 31 else RANK_BINS // 2 + (magnitude >> 16)


@shared(rows_per_part=8192)
def _count_bins(bits: Array, points: Array, counts: Array, part: Part) -> None:
    for i in range(part.start, part.end):
        counts[part.thread, np.uint16(_bin(bits[i]))] += points[i, 3] != INVALID


@kernel
def _ranks_of_bins(all_counts: Array) -> Array:
    """From each thread's counts."""
    counts = all_counts[0]
    for thread in range(1, len(all_counts)):
        for index in range(RANK_BINS):
            counts[index] += all_counts[thread, index]
    counts[0] = 0
    ranks = np.full(RANK_BINS, NO_INTENSITY, np.uint8)
    total, below = counts.sum(), 0
    for index in range(RANK_BINS):
        count = counts[index]
        if 0 < count < total:
            ranks[index] = 1 + (2 * below + count) * 255 // (2 * total)
            below += count
    return ranks


@shared(rows_per_part=8192)
def _assign_ranks(bits: Array, ranks: Array, points: Array, part: Part) -> None:
    for i in range(part.start, part.end):
        if points[i, 3] != INVALID:
            points[i, 3] = ranks[np.uint16(_bin(bits[i]))]
