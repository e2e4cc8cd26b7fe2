"""All of a `street` scene that has no weights, from the runtime's own kernels."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from pc_perception.arrays import Array
from pc_perception.nn.switches import GROUPING, WHOLE, Switches
from pc_perception.runtime.cpu.ball_query import ball_query
from pc_perception.runtime.cpu.features import voxel_features
from pc_perception.runtime.cpu.tiling import Tiles, tile
from pc_perception.runtime.geometry import (
    BANDWIDTH_VOXELS,
    BASE_RADIUS_SQUARED,
    BLOCK_LEVEL,
    FEATURE_WIDTH,
    VOXEL_BITS,
)
from pc_perception.runtime.host.block_graphs import dilation_factor
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace


@dataclass(frozen=True)
class Geometry:
    """Plain arrays, so that a loader process can make it."""

    tiles: Tiles
    features: Array
    graphs: dict[int, Graph]

    @classmethod
    def of(cls, points: Array, switches: Switches = WHOLE) -> "Geometry":
        """From an encoded (N, 4) cloud."""
        space = Workspace()
        tiles = tile(space, points)
        features = np.empty((tiles.rows(0), FEATURE_WIDTH), np.float32)
        voxel_features(space, tiles, features)
        levels = range(1, BLOCK_LEVEL)
        if switches.changed(*GROUPING):
            return cls(tiles, features, {k: switched_graph(tiles, k, switches) for k in levels})
        return cls(tiles, features, {k: ball_query(space, tiles, k) for k in levels})

    @property
    def point_voxel(self) -> Array:
        """Each point's row of logits, or -1."""
        return self.tiles.point_voxel


def switched_graph(tiles: Tiles, level: int, switches: Switches) -> Graph:
    """A level's graph under any switches, where the runtime's kernel has one fixed reach."""
    position, rows = tiles.position[level], tiles.rows(level)
    tree = KDTree((position - position[0]) / (1 << VOXEL_BITS + level))
    if switches.grouping == "knn":
        count = min(switches.neighbours, rows)
        centre, other = np.repeat(np.arange(rows), count), tree.query(tree.data, count)[1].ravel()
    else:
        base = BASE_RADIUS_SQUARED * switches.radius**2
        reach = np.sqrt(base * dilation_factor(switches.dilation, np.ones(1))[0])
        pairs = tree.sparse_distance_matrix(tree, reach, output_type="ndarray")
        centre, squared = pairs["i"], pairs["v"] ** 2
        bandwidth = BANDWIDTH_VOXELS * switches.bandwidth
        density: Array = np.bincount(centre, np.exp(-squared / (2 * bandwidth**2)))
        blocks = tiles.block_starts(level)
        density /= np.repeat(np.maximum.reduceat(density, blocks[:-1]), np.diff(blocks))
        kept = np.flatnonzero(squared < base * dilation_factor(switches.dilation, density)[centre])
        kept = kept[np.argsort(centre[kept], kind="stable")]
        centre, other = centre[kept], pairs["j"][kept]
    offsets = np.zeros((len(centre), 4), np.float32)
    offsets[:, :3] = tree.data.take(other, axis=0) - tree.data.take(centre, axis=0)
    starts = np.searchsorted(centre, np.arange(rows + 1))
    return Graph(starts.astype(np.uint32), other.astype(np.uint32), offsets)
