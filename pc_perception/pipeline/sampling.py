"""Small, repeatable samples of a cloud, for the checks that need not see all of it."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import INVALID

_GOLDEN = (math.sqrt(5) - 1) / 2


@kernel
def sample_rows(points: Array, most: int) -> Array:
    """Valid rows from all over an encoded cloud. A fixed stride could pick a single beam."""
    rows = np.empty(min(most, len(points)), np.int64)
    count = 0
    for draw in range(min(8 * most, len(points))):
        row = draw if len(points) <= most else int(draw * _GOLDEN % 1 * len(points))
        if points[row, 3] != INVALID:
            rows[count] = row
            count += 1
            if count == len(rows):
                break
    return rows[:count]
