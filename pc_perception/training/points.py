"""The labelled points that training passes about."""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.files.class_map import among


@dataclass(frozen=True)
class Points:
    """Valid, labelled points in float32 metres about the sensor, or about a map's middle."""

    xyz: Array
    rank: Array  # as in `encode`
    class_sets: Array  # as from a class map

    def __getitem__(self, index: Array) -> "Points":
        return Points(self.xyz.take(index, axis=0), self.rank[index], self.class_sets[index])

    def __len__(self) -> int:
        return len(self.xyz)

    def where(self, mask: Array) -> "Points":
        """The points for which the mask holds."""
        return self[np.flatnonzero(mask)]

    def among(self, class_set: int) -> Array:
        """(N,) whether a point is known to be of one of those classes."""
        return among(self.class_sets, class_set)

    @staticmethod
    def join(parts: list["Points"]) -> "Points":
        """All the parts' points."""
        return Points(
            np.concatenate([part.xyz for part in parts]),
            np.concatenate([part.rank for part in parts]),
            np.concatenate([part.class_sets for part in parts]),
        )
