"""The labelled points that training passes about."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID, encode
from pc_perception.files.class_map import among


class Role(IntEnum):
    """What a point's label is to a model that is being fine-tuned."""

    GIVEN = 0  # news to it
    UNCHANGED = 1  # what it had said itself
    REPLAYED = 2  # of a simulated scene, on which it is only to stay as it was


@dataclass(frozen=True)
class Points:
    """Valid, labelled points in float32 metres about the sensor, or about a map's middle."""

    xyz: Array
    rank: Array  # as in `encode`
    class_sets: Array  # as from a class map
    roles: Array

    @classmethod
    def given(cls, xyz: Array, rank: Array, class_sets: Array) -> "Points":
        """With labels that all count in full."""
        return cls(xyz, rank, class_sets, np.full(len(xyz), Role.GIVEN, np.uint8))

    def __getitem__(self, index: Array) -> "Points":
        xyz = self.xyz.take(index, axis=0)
        return Points(xyz, self.rank[index], self.class_sets[index], self.roles[index])

    def encoded(self, *, fine: bool = False) -> Array:
        """As a network takes them."""
        points = encode(self.xyz, fine=fine)
        if not fine:
            points[:, 3] = np.where(points[:, 3] == INVALID, INVALID, self.rank.astype(np.int32))
        return points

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
            np.concatenate([part.roles for part in parts]),
        )
