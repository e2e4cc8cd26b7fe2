"""The operators' definitions, in plain PyTorch. They run on any device, and train on CUDA."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pc_perception.arrays import Array
from pc_perception.nn.scene import Geometry
from pc_perception.runtime.geometry import KEY_WIDTH, SCORE_BOUND


def diffconv(
    packed: Tensor, directions: Tensor, centre: Tensor, neighbour: Tensor, offsets: Tensor
) -> Tensor:
    """The part of a diffConv that looks at neighbours.

    `packed` is (n, H + 16): value, query and key. `directions` is (3, H). Edge e runs from
    `centre[e]` to `neighbour[e]`, which lies `offsets[e]` voxels away. Returns (n, 3 H): the
    Laplacian difference, the position encoding, and the value itself.
    """
    rows = len(packed)
    value, query, key = packed.split([directions.shape[1], KEY_WIDTH, KEY_WIDTH], dim=1)
    # Eq. 9, with coordinates taken from the centre so that no absolute position enters.
    score = (query[centre] * (key[neighbour] + functional.pad(offsets, (0, KEY_WIDTH - 3)))).sum(1)
    weight = (score * (1 + (score / SCORE_BOUND) ** 2).rsqrt()).exp()
    weight = (weight / _sum(weight, centre, rows)[centre]).sqrt()  # Eq. 10
    weight = weight / _sum(weight, neighbour, rows)[neighbour]  # Eq. 11, columns
    weight = weight / _sum(weight, centre, rows)[centre]  # Eq. 11, rows
    difference = value - _sum(weight[:, None] * value[neighbour], centre, rows)  # Eq. 3
    position = _maximum(value[neighbour] + offsets @ directions, centre, rows) - value  # Eq. 12
    return torch.cat([difference, position, value], dim=1)


def _sum(values: Tensor, index: Tensor, rows: int) -> Tensor:
    return values.new_zeros(rows, *values.shape[1:]).index_add(0, index, values)


def _maximum(values: Tensor, index: Tensor, rows: int) -> Tensor:
    lowest = values.new_full((rows, values.shape[1]), -torch.inf)
    return lowest.scatter_reduce(0, index[:, None].expand_as(values), values, "amax")


class EdgeListScene:
    """A `Scene` on any device."""

    def __init__(self, geometry: Geometry, device: torch.device | str = "cpu") -> None:
        def index(array: Array) -> Tensor:
            return torch.from_numpy(array.astype(np.int64)).to(device)

        self._features = torch.from_numpy(geometry.features).to(device)
        self._tiles = geometry.tiles
        self._parent = {level: index(parent) for level, parent in geometry.tiles.parent.items()}
        self._edges = {
            level: (
                torch.repeat_interleave(index(np.diff(graph.starts))),
                index(graph.neighbours),
                torch.from_numpy(graph.offsets).to(device)[:, :3],
            )
            for level, graph in geometry.graphs.items()
        }

    def features(self) -> Tensor:
        return self._features

    def diffconv(self, level: int, packed: Tensor, directions: Tensor) -> Tensor:
        return diffconv(packed, directions, *self._edges[level])

    def pool(self, level: int, fine: Tensor) -> Tensor:
        return _maximum(fine, self._parent[level - 1], self._tiles.rows(level))

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        return coarse[self._parent[level]] + skip
