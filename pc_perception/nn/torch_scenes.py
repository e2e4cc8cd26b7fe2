"""Scenes in plain PyTorch, on any device. Their graphs come from the runtime's CPU kernels."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pc_perception.nn.edge_list import EdgeOperators, Edges, diffconv, index_on, maximum_of_ranges
from pc_perception.nn.geometry import Geometry
from pc_perception.nn.switches import Switches
from pc_perception.runtime.cpu.nearest import nearest
from pc_perception.runtime.geometry import BASE_RADIUS_SQUARED
from pc_perception.runtime.host.block_graphs import block_graph
from pc_perception.runtime.host.blocks import Blocks
from pc_perception.runtime.host.workspace import Workspace


class EdgeListScene(EdgeOperators):
    """A `Scene`."""

    def __init__(
        self, geometry: Geometry, space: Workspace, device: torch.device | str = "cpu"
    ) -> None:
        self._geometry, self._space, self._device = geometry, space, device
        self._edges = cache(lambda level: Edges.of(geometry.graphs[level], device))
        self._attending: dict[int, Tensor] = {}

    def features(self) -> Tensor:
        return torch.from_numpy(self._geometry.features).to(self._device)

    def diffconv(
        self, level: int, packed: Tensor, directions: Tensor, switches: Switches
    ) -> Tensor:
        width = directions.shape[1]
        if packed.shape[1] > width:
            self._attending[level] = packed[:, width:]
        else:
            packed = torch.cat([packed, self._attending[level]], dim=1)
        return self._convolve(level, packed, directions, switches)

    def _convolve(
        self, level: int, packed: Tensor, directions: Tensor, switches: Switches
    ) -> Tensor:
        edges = replace(self._edges(level), radius=BASE_RADIUS_SQUARED**0.5 * switches.radius)
        return diffconv(edges, packed, directions, switches)

    def pool(self, level: int, fine: Tensor) -> Tensor:
        first_child = self._geometry.tiles.first_child[level]
        return maximum_of_ranges(fine, index_on(self._device, first_child[:-1]))

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        parent = index_on(self._device, self._geometry.tiles.parent[level])
        return coarse.index_select(0, parent) + skip

    def nearest(self, level: int, limit: int, shift: Tensor | None = None) -> Edges:
        plain = None if shift is None else np.ascontiguousarray(shift.detach().cpu().numpy())
        graph = nearest(self._space, self._geometry.tiles, level, limit, plain)
        edges = Edges.of(graph, self._device)
        if shift is None or not shift.requires_grad:
            return edges
        # Indices have no gradient. Through this, a shift moves towards the neighbours that help.
        apart = (edges.offsets - edges.at_centre(shift)).square().sum(1)
        closeness = (-apart / BASE_RADIUS_SQUARED).exp()
        return replace(edges, gate=1 + (closeness - closeness.detach()))


class PointScene(EdgeOperators):
    """A `BlockScene`. `categories` holds each shape's, for the part segmenter."""

    def __init__(
        self, blocks: Blocks, space: Workspace, device: torch.device | str = "cpu"
    ) -> None:
        self._blocks, self._space, self._device = blocks, space, device

    def coordinates(self, level: int) -> Tensor:
        return torch.from_numpy(self._blocks.xyz[level].T.copy()).to(self._device)

    def graph(self, operator: str, level: int, **settings: Any) -> Edges:
        graph = block_graph(self._space, self._blocks, operator, level, settings)
        edges = Edges.of(graph, self._device)
        if not len(graph.offsets):
            others = edges.at_neighbour(self.coordinates(settings["source"]))
            edges = replace(edges, offsets=others - edges.at_centre(self.coordinates(level)))
        return replace(edges, radius=settings.get("radius", 1.0))

    def summary(self, level: int, rows: Tensor) -> Tensor:
        """(blocks, 2 C): the maximum and the mean of each block's rows."""
        starts = index_on(self._device, self._blocks.starts[level])
        mean = torch.segment_reduce(rows, "mean", offsets=starts)
        return torch.cat([maximum_of_ranges(rows, starts[:-1]), mean], dim=1)

    def spread(self, per_block: Tensor) -> Tensor:
        """Each block's row, for each of its points."""
        sizes = index_on(self._device, np.diff(self._blocks.starts[0]))
        return per_block.repeat_interleave(sizes, dim=0)

    def categories(self) -> Tensor:
        """(blocks,) what kind of shape each is."""
        assert self._blocks.categories is not None
        return index_on(self._device, self._blocks.categories)
