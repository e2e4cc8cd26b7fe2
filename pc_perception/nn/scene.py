"""What a network sees of a cloud: input features, and operators that look at other voxels."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from torch import Tensor

from pc_perception.arrays import Array
from pc_perception.runtime.cpu.ball_query import Graph, ball_query
from pc_perception.runtime.cpu.features import voxel_features
from pc_perception.runtime.cpu.tiling import Tiles, tile
from pc_perception.runtime.cpu.workspace import Workspace
from pc_perception.runtime.geometry import BLOCK_LEVEL, FEATURE_WIDTH


@dataclass(frozen=True)
class Geometry:
    """All that has no weights. It comes from the runtime's own kernels, so the two cannot drift."""

    tiles: Tiles
    features: Array
    graphs: dict[int, Graph]

    @classmethod
    def of(cls, points: Array) -> "Geometry":
        """From an encoded (N, 4) cloud."""
        space = Workspace()
        tiles = tile(space, points)
        features = np.empty((tiles.rows(0), FEATURE_WIDTH), np.float32)
        voxel_features(space, tiles, features)
        graphs = {level: ball_query(space, tiles, level) for level in range(1, BLOCK_LEVEL)}
        return cls(tiles, features, graphs)


class Scene(Protocol):
    """One cloud. `level` is always that of the result's rows."""

    def features(self) -> Tensor:
        """(n0, 16) input features."""

    def diffconv(self, level: int, packed: Tensor, directions: Tensor) -> Tensor:
        """See `edge_list.diffconv`."""

    def pool(self, level: int, fine: Tensor) -> Tensor:
        """The maximum over each voxel's children."""

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        """Each voxel's parent's row plus its own."""
