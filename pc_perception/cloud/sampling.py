"""Small, repeatable samples of a cloud, for the checks that need not see all of it."""

import math
from functools import cache

import numpy as np

from pc_perception.arrays import Array

_GOLDEN = (math.sqrt(5) - 1) / 2


@cache
def _shares(draws: int) -> Array:
    return np.arange(draws) * _GOLDEN % 1


def spread_rows(count: int, draws: int) -> Array:
    """Rows from all over a cloud of `count` points. A fixed stride could pick a single beam."""
    return (_shares(draws)[:count] * count).astype(np.int64)
