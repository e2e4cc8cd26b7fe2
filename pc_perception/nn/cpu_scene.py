"""The runtime's numba kernels as differentiable PyTorch operators, for training on a CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pc_perception.arrays import Array
from pc_perception.nn import gradients
from pc_perception.nn.switches import WEIGHTING, Switches
from pc_perception.nn.torch_scenes import EdgeListScene
from pc_perception.runtime.cpu.diffconv import attention, diffconv
from pc_perception.runtime.cpu.pooling import pool, unpool
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


class _DiffConv(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, space: Workspace, graph: Graph, packed: Tensor, weights: Tensor
    ) -> Tensor:
        values, directions = _array(packed), _array(weights)
        out = np.empty((len(packed), 3 * weights.shape[1]), np.float32)
        attended = attention(space, "training", graph, values)
        diffconv(space, attended, values, directions, out)
        ctx.kept = (space, graph, values, directions, attended.roots.copy(), attended.balance)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *d_out: Tensor) -> Any:
        d_packed, d_weights = gradients.diffconv_backward(*ctx.kept, _array(d_out[0]))  # type: ignore[call-arg]
        return None, None, torch.from_numpy(d_packed), torch.from_numpy(d_weights)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, space: Workspace, tiles: Tiles, level: int, fine: Tensor) -> Tensor:
        ctx.space, ctx.first_child, ctx.fine = space, tiles.first_child[level], _array(fine)
        out = np.empty((tiles.rows(level), fine.shape[1]), np.float32)
        pool(space, tiles, level, ctx.fine, out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *d_out: Tensor) -> Any:
        d_fine = gradients.pool_backward(ctx.space, ctx.first_child, ctx.fine, _array(d_out[0]))
        return None, None, None, torch.from_numpy(d_fine)


class _Unpool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, space: Workspace, tiles: Tiles, level: int, coarse: Tensor, skip: Tensor
    ) -> Tensor:
        ctx.space, ctx.first_child = space, tiles.first_child[level + 1]
        out = np.empty(skip.shape, np.float32)
        unpool(space, tiles, level, _array(coarse), _array(skip), out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *d_out: Tensor) -> Any:
        d_coarse = gradients.unpool_backward(ctx.space, ctx.first_child, _array(d_out[0]))
        return None, None, None, torch.from_numpy(d_coarse), d_out[0]


class CpuScene(EdgeListScene):
    """A `Scene` of float32 CPU tensors whose widths are multiples of 16."""

    def _convolve(
        self, level: int, packed: Tensor, directions: Tensor, switches: Switches
    ) -> Tensor:
        if switches.changed(*WEIGHTING):
            return super()._convolve(level, packed, directions, switches)
        return _DiffConv.apply(self._space, self._geometry.graphs[level], packed, directions)

    def pool(self, level: int, fine: Tensor) -> Tensor:
        return _Pool.apply(self._space, self._geometry.tiles, level, fine)

    def unpool(self, level: int, coarse: Tensor, skip: Tensor) -> Tensor:
        return _Unpool.apply(self._space, self._geometry.tiles, level, coarse, skip)
