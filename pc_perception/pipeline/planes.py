"""Finds a cloud's dominant planes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, kernel

_THICKNESS_M = 0.12
_LEAST_SHARE = 0.04
_MOST_DRAWS = 600
# Drawing ends when this many draws should have fallen wholly on the best plane so far.
_EXPECTED_HITS = 5


@dataclass(frozen=True)
class Plane:
    """Its unit normal points to the origin's side, and the origin is `distance_m` from it."""

    normal: Array
    distance_m: float
    share: float  # of the sample

    def heights(self, xyz: Array) -> Array:
        """How far (N, 3) points lie from it, along its normal."""
        return xyz @ self.normal + self.distance_m

    def holds(self, xyz: Array) -> Array:
        """Which of (N, 3) points lie on it, allowing for ground that is not quite flat."""
        return np.abs(self.heights(xyz)) < 2 * _THICKNESS_M

    def flipped(self) -> "Plane":
        """The same plane, the other way up."""
        return Plane(-self.normal, -self.distance_m, self.share)


def fitted_plane(xyz: Array, share: float) -> Plane:
    """The least-squares plane of (n, 3) points."""
    centre = xyz.mean(axis=0)
    normal = np.linalg.eigh((xyz - centre).T @ (xyz - centre))[1][:, 0]
    plane = Plane(normal, float(-normal @ centre), share)
    return plane if plane.distance_m >= 0 else plane.flipped()


def dominant_planes(sample: Array, most: int) -> Iterator[Plane]:
    """The largest first. Each is sought among the points that the earlier ones leave."""
    rest = sample
    for _ in range(most):
        if len(rest) < max(3, _LEAST_SHARE * len(sample)):
            return
        on_plane = _consensus(np.ascontiguousarray(rest.T, np.float32))
        if on_plane.sum() < max(3, _LEAST_SHARE * len(sample)):
            return
        yield fitted_plane(rest[on_plane], float(on_plane.sum() / len(sample)))
        rest = rest[~on_plane]


@kernel
def _consensus(columns: Array) -> Array:
    """RANSAC on (3, n) points: which of them lie on the best plane through any three."""
    x, y, z = columns[0], columns[1], columns[2]
    count = len(x)
    best = np.zeros(count, np.bool_)
    best_count = 0
    for draw in range(_MOST_DRAWS):
        if draw * (best_count / count) ** 3 > _EXPECTED_HITS:
            break
        a = draw * 7919 % count
        b = (draw * 104_729 + draw * draw + 1) % count
        c = (draw * 1_299_709 + 3 * draw * draw + 2) % count
        nx = (y[b] - y[a]) * (z[c] - z[a]) - (z[b] - z[a]) * (y[c] - y[a])
        ny = (z[b] - z[a]) * (x[c] - x[a]) - (x[b] - x[a]) * (z[c] - z[a])
        nz = (x[b] - x[a]) * (y[c] - y[a]) - (y[b] - y[a]) * (x[c] - x[a])
        offset = nx * x[a] + ny * y[a] + nz * z[a]
        limit = np.float32(_THICKNESS_M * math.sqrt(nx * nx + ny * ny + nz * nz))
        near = 0
        for k in range(count):
            near += abs(nx * x[k] + ny * y[k] + nz * z[k] - offset) < limit
        if near > best_count:
            best_count = near
            for k in range(count):
                best[k] = abs(nx * x[k] + ny * y[k] + nz * z[k] - offset) < limit
    return best
