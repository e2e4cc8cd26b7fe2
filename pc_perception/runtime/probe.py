"""A made-up cloud, for warming kernels and for comparing back ends."""

import numpy as np

from pc_perception.arrays import Array

_GROUND_POINTS = 10_000
_GROUND_Z_M = -1.5
_REACH_M = 25.0
# Half sizes in metres, of things like a wall, a car, a pole, a person and a bush.
_SHAPES = ((8, 0.02, 2.5), (2.2, 0.9, 0.75), (0.06, 0.06, 2), (0.2, 0.25, 0.85), (1.2, 1.2, 1.0))
_APART_M = 100.0
_THINGS = 30
_POINTS_PER_THING = 400


def probe_cloud(copies: int = 1) -> Array:
    """(N, 4) float32 x, y, z and intensity: level ground with things on it, so many times over."""
    rng = np.random.default_rng(0)
    ground = rng.normal(
        (0, 0, _GROUND_Z_M), (_REACH_M / 3, _REACH_M / 3, 0.01), (_GROUND_POINTS, 3)
    )
    parts = [ground]
    for index in range(_THINGS):
        half = np.array(_SHAPES[index % len(_SHAPES)])
        centre = (*rng.uniform(-_REACH_M, _REACH_M, 2), _GROUND_Z_M + half[2])
        surface = np.clip(rng.normal(0, 1, (_POINTS_PER_THING, 3)), -1, 1)
        parts.append(centre + half * surface)
    xyz = rng.permutation(np.concatenate(parts))
    cloud = np.column_stack([xyz, rng.random(len(xyz))])
    shifts = np.arange(copies)[:, None, None] * np.array([_APART_M, 0, 0, 0])
    return (cloud + shifts).reshape(-1, 4).astype(np.float32)
