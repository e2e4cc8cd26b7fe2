"""Casts rays from one origin at boxes, upright cylinders and ellipsoids."""

import math
from dataclasses import astuple, dataclass

import numpy as np

from pc_perception.arrays import Array, kernel

BOX, CYLINDER, ELLIPSOID = range(3)
_SECTORS = 256


@dataclass(frozen=True)
class Solid:
    """A shape by its centre and half sizes in metres, turned by `yaw` about z."""

    x: float
    y: float
    z: float
    half_x: float
    half_y: float
    half_z: float
    yaw: float
    shape: int
    label: int
    reflectance: float
    # The share of rays that pass through, as through wire or glass.
    gaps: float = 0.0
    # The mean depth to which a ray enters, as into leaves or grass.
    depth_m: float = 0.0


def cast(solids: list[Solid], origin: Array, rays: Array, seed: int) -> tuple[Array, Array]:
    """Each unit ray's distance to its first hit, or infinity, and the index of the solid hit."""
    table = np.array([astuple(solid) for solid in solids], np.float64)
    table[:, :3] -= origin
    # A ray is tested only against the solids whose bounding circle touches its azimuth sector.
    radius, distance = np.hypot(table[:, 3], table[:, 4]), np.hypot(table[:, 0], table[:, 1])
    spread = np.where(distance > radius, np.arcsin(radius / np.maximum(distance, radius)), np.pi)
    middles = (np.arange(_SECTORS) + 0.5) * 2 * np.pi / _SECTORS
    apart = np.abs(
        (middles[:, None] - np.arctan2(table[:, 1], table[:, 0]) + np.pi) % math.tau - np.pi
    )
    sector_of, candidates = np.nonzero(apart <= spread + np.pi / _SECTORS)
    starts = np.searchsorted(sector_of, np.arange(_SECTORS + 1))
    sectors = (np.arctan2(rays[:, 1], rays[:, 0]) / math.tau % 1 * _SECTORS).astype(int) % _SECTORS
    turns = np.stack([np.cos(table[:, 6]), np.sin(table[:, 6])], axis=1)
    return _cast(table, turns, np.ascontiguousarray(rays), sectors, starts, candidates.copy(), seed)


@kernel
def _slab(start: float, step: float) -> tuple[float, float]:
    scale = 1 / (step if abs(step) > 1e-12 else 1e-12)
    return -start * scale - abs(scale), -start * scale + abs(scale)


@kernel
def _round(square: float, mixed: float, constant: float) -> tuple[float, float]:
    discriminant = mixed * mixed - square * (constant - 1)
    if discriminant <= 0:
        return 1.0, -1.0
    return (-mixed - math.sqrt(discriminant)) / square, (-mixed + math.sqrt(discriminant)) / square


@kernel
def _cast(
    table: Array,
    turns: Array,
    rays: Array,
    sectors: Array,
    starts: Array,
    candidates: Array,
    seed: int,
) -> tuple[Array, Array]:
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, not NumPy's)
    nearest, hit = np.full(len(rays), np.inf), np.zeros(len(rays), np.int64)
    for ray in range(len(rays)):
        for k in candidates[starts[sectors[ray]] : starts[sectors[ray] + 1]]:
            # In the solid's own frame, where it has unit half sizes.
            cos, sin = turns[k, 0], turns[k, 1]
            x = -(cos * table[k, 0] + sin * table[k, 1]) / table[k, 3]
            y = -(cos * table[k, 1] - sin * table[k, 0]) / table[k, 4]
            z = -table[k, 2] / table[k, 5]
            u = (cos * rays[ray, 0] + sin * rays[ray, 1]) / table[k, 3]
            v = (cos * rays[ray, 1] - sin * rays[ray, 0]) / table[k, 4]
            w = rays[ray, 2] / table[k, 5]
            enter, leave = _slab(z, w)
            if table[k, 7] == BOX:
                (x_in, x_out), (y_in, y_out) = _slab(x, u), _slab(y, v)
                near, far = max(x_in, y_in), min(x_out, y_out)
            elif table[k, 7] == CYLINDER:
                near, far = _round(u * u + v * v, x * u + y * v, x * x + y * y)
            else:
                near, far = _round(
                    u * u + v * v + w * w, x * u + y * v + z * w, x * x + y * y + z * z
                )
            enter, leave = max(enter, near), min(leave, far)
            if 0 < enter < min(leave, nearest[ray]) and np.random.random() >= table[k, 10]:  # noqa: NPY002
                enter += np.random.exponential() * table[k, 11]  # noqa: NPY002
                if enter < min(leave, nearest[ray]):
                    nearest[ray], hit[ray] = enter, k
    return nearest, hit
