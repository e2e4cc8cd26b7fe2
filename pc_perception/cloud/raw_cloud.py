"""A cloud that is yet to be encoded, which a GPU can do itself."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import (
    INVALID,
    as_coordinates,
    as_intensities,
    encode,
    rank_intensity,
)
from pc_perception.cloud.false_intensity import repeats_geometry
from pc_perception.cloud.mount import Mount
from pc_perception.cloud.sampling import spread_rows
from pc_perception.cloud.validity import exclude_by_range, exclude_piles
from pc_perception.parallel import ALONE, Crew

# Draws for each point that a sample is to have: at first, and where few of those were valid.
_OVERSAMPLING = (2, 8)


@dataclass(frozen=True)
class RawCloud:
    """(N, 3) points and (N,) intensities, with what says which of them are real returns."""

    xyz: Array
    intensity: Array | None
    mount: Mount
    range_m: tuple[float, float] = (0.0, 0.0)  # as for `exclude_by_range`
    excluded: Array | None = None  # (N,) bool
    drops_piles: bool = False

    @classmethod
    def of(cls, xyz: ArrayLike, intensity: ArrayLike | None, mount: Mount | None) -> "RawCloud":
        """Checks the arrays. An intensity that says nothing of the surfaces is left out."""
        xyz = as_coordinates(xyz)
        values = None if intensity is None else as_intensities(intensity, len(xyz))
        is_false = values is not None and repeats_geometry(xyz, values)
        return cls(xyz, None if is_false else values, mount or Mount())

    def __len__(self) -> int:
        return len(self.xyz)

    def encoded(self, crew: Crew = ALONE, *, fine: bool = False) -> Array:
        """As from `encode`, with every false return marked."""
        points = encode(self.xyz, None, self.mount, fine=fine, crew=crew)
        if self.excluded is not None:
            points[self.excluded, 3] = INVALID
        exclude_by_range(points, *self.range_m)
        if self.drops_piles:
            exclude_piles(points)
        if self.intensity is not None and not fine:
            rank_intensity(self.intensity, points, crew)
        return points

    def sample(self, most: int) -> tuple[Array, Array]:
        """Up to that many valid points from all over: their rows, and encoded with no intensity."""
        for factor in _OVERSAMPLING:
            rows = (
                spread_rows(len(self), factor * most) if len(self) > most else np.arange(len(self))
            )
            excluded = None if self.excluded is None else self.excluded[rows]
            points = replace(self, xyz=self.xyz[rows], intensity=None, excluded=excluded).encoded()
            valid = np.flatnonzero(points[:, 3] != INVALID)[:most]
            if len(valid) == most or len(rows) == len(self):
                break
        return rows[valid], points.take(valid, axis=0)
