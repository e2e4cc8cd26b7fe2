"""Faults of real sensors and drivers, put into a clean scan to train against or to test with."""

import numpy as np
from numpy.random import Generator

from pc_perception.arrays import Array

_GHOST_DEPTH_M = (0.1, 2.5)
_LEAST_DROP_M = 0.1


def under_ground(xyz: Array, rng: Generator, deepest_m: float = _GHOST_DEPTH_M[1]) -> Array:
    """(n, 3) ground returns, taken on along their rays to under the ground, as off a wet road."""
    depth = rng.uniform(_GHOST_DEPTH_M[0], deepest_m, len(xyz))
    return xyz * (1 + depth / np.maximum(-xyz[:, 2], _LEAST_DROP_M))[:, None]


def false_intensities(xyz: Array) -> dict[str, Array]:
    """What some sources put in the intensity field: LOAM the ring, and CARLA a fall with range."""
    distance = np.linalg.norm(xyz, axis=1)
    return {"ring": xyz[:, 2] / np.maximum(distance, 1e-6), "range": -distance}
