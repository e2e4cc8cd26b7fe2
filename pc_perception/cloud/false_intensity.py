"""Spots an intensity field that holds something else: LOAM's ring, or CARLA's fall with range."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.sampling import spread_rows

_DRAWS = 400
_LEAST_PAIRS = 60
# Kendall's tau. True intensities fall with range too, but surfaces blur that.
_LEAST_AGREEMENT = 0.85


def repeats_geometry(xyz: Array, intensity: Array) -> bool:
    """Whether (N,) values only order (N, 3) points by range or by elevation."""
    rows = spread_rows(len(xyz), _DRAWS)
    sample = np.empty((len(rows), 4))
    sample[:, :3] = xyz[rows]
    sample[:, 3] = intensity[rows]
    return _agreement(sample) > _LEAST_AGREEMENT


@kernel
def _agreement(sample: Array) -> float:
    """Over pairs of successive valid rows whose intensities differ."""
    pairs = by_range = by_elevation = 0.0
    last_value = last_range = last_elevation = math.nan
    for row in range(len(sample)):
        distance = math.sqrt(sample[row, 0] ** 2 + sample[row, 1] ** 2 + sample[row, 2] ** 2)
        if not 0 < distance < math.inf:
            continue
        value = sample[row, 3]
        elevation = sample[row, 2] / distance
        if value < last_value or value > last_value:
            pairs += 1
            by_range += np.sign((value - last_value) * (distance - last_range))
            by_elevation += np.sign((value - last_value) * (elevation - last_elevation))
        last_value = value
        last_range = distance
        last_elevation = elevation
    return max(abs(by_range), abs(by_elevation)) / pairs if pairs >= _LEAST_PAIRS else 0.0
