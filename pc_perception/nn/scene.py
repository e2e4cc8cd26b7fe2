"""What a network sees of a cloud: its input, and operators that look at other rows.

A scene computes them in PyTorch or numba, or stands for them in an export. `level` is always that
of the result's rows. Graphs are in the scene's own type.
"""

from typing import Any, Protocol

from torch import Tensor

from pc_perception.nn.switches import Switches


class _AnyGraph(Protocol):
    def attend(
        self, edges: Any, query: Tensor, key: Tensor, value: Tensor, switches: Switches
    ) -> Tensor:
        """The neighbours' mean under masked attention and balanced renormalisation."""

    def edge_mean(self, edges: Any, value: Tensor) -> Tensor:
        """The neighbours' mean under the graph's own weights."""

    def edge_max(self, edges: Any, value: Tensor, limit: int) -> Tensor:
        """The maximum over the first `limit` neighbours."""

    def edge_mlp(
        self, edges: Any, first: Tensor, second: Tensor, value: Tensor | None = None
    ) -> Tensor:
        """The maximum over edges of relu([offset, 1] @ first + neighbour's value) @ second."""


class Scene(_AnyGraph, Protocol):
    """A cloud as voxel levels."""

    def features(self) -> Tensor:
        """(n0, 16) input features."""

    def diffconv(
        self, level: int, packed: Tensor, directions: Tensor, switches: Switches
    ) -> Tensor:
        """See `edge_list.diffconv`. Values alone take the level's last queries and keys."""

    def pool(self, level: int, fine: Tensor) -> Tensor:
        """The maximum over each voxel's children."""

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        """Each voxel's parent's row plus its own."""

    def nearest(self, level: int, limit: int, shift: Tensor | None = None) -> Any:
        """The graph of the voxels nearest to each centroid plus its (n, 3) shift."""


class BlockScene(_AnyGraph, Protocol):
    """A cloud as isolated blocks of points, or a batch of shapes."""

    def coordinates(self, level: int) -> Tensor:
        """(n, 3) within the block."""

    def graph(self, operator: str, level: int, **settings: Any) -> Any:
        """One of the graphs of `runtime.host.block_graphs`."""
