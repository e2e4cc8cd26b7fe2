"""PointLaSA's multi-head offset-KNN block: Algorithms 1 to 4 of its pseudocode."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from pc_perception.nn.dense import Dense
from pc_perception.nn.scene import Scene
from pc_perception.runtime.geometry import (
    BASE_RADIUS_SQUARED,
    CHANNEL_STEP,
    EDGE_WIDTH,
    MAX_NEIGHBOURS,
)
from pc_perception.settings import Settings

_Count = Annotated[int, Field(ge=1, le=MAX_NEIGHBOURS)]
_SHIFT_BOUND = BASE_RADIUS_SQUARED**0.5


class OffsetShape(Settings):
    """`heads` holds each head's number of neighbours. Frozen offsets leave plain KNN."""

    levels: tuple[Annotated[int, Field(ge=1, le=4)], ...] = Field(default=(3, 4), min_length=1)
    heads: tuple[_Count, ...] = Field(default=(8, 16), min_length=1)
    coarse_neighbours: _Count = 8
    mlp_ratio: float = Field(default=2.0, ge=0.25)
    drop_path: float = Field(default=0.1, ge=0, lt=1)
    frozen: bool = False

    def fits(self, width: int) -> bool:
        """Whether the heads can share that width in whole vectors."""
        return width % (CHANNEL_STEP * len(self.heads)) == 0


class OffsetKnn(nn.Module):
    """Algorithm 1: each head looks around a point that the features have moved."""

    def __init__(self, level: int, width: int, shape: OffsetShape) -> None:
        super().__init__()
        self.level, self.shape = level, shape
        self.own = nn.Linear(width, 3 * len(shape.heads))
        self.first = nn.Parameter(torch.zeros(4, EDGE_WIDTH))  # the last row is the bias
        self.second = nn.Parameter(torch.empty(EDGE_WIDTH, EDGE_WIDTH))
        self.features = nn.Sequential(
            nn.Linear(width, EDGE_WIDTH), nn.ReLU(), nn.Linear(EDGE_WIDTH, EDGE_WIDTH)
        )
        self.combine = nn.Linear(2 * EDGE_WIDTH, 3 * len(shape.heads))
        nn.init.kaiming_normal_(self.first.data[:3], mode="fan_out")
        nn.init.kaiming_normal_(self.second)
        for name, weight in self.features.named_parameters():
            (nn.init.zeros_ if name.endswith("bias") else nn.init.kaiming_normal_)(weight)
        for weight in (*self.own.parameters(), *self.combine.parameters()):
            nn.init.zeros_(weight)
        self.requires_grad_(not shape.frozen)

    def shifts(self, x: Tensor, scene: Scene, coarse: Any) -> Tensor:
        """(n, 3 heads) in voxels, bounded by the level's radius."""
        around = scene.edge_max(coarse, self.features(x), self.shape.coarse_neighbours)
        context = torch.cat([scene.edge_mlp(coarse, self.first, self.second), around], dim=1)
        return (self.own(x) + self.combine(context)).clamp(-_SHIFT_BOUND, _SHIFT_BOUND)

    def forward(self, x: Tensor, scene: Scene, coarse: Any) -> list[Any]:
        heads = self.shape.heads
        if self.shape.frozen:
            return [scene.nearest(self.level, count) for count in heads]
        shifts = self.shifts(x, scene, coarse)
        return [
            scene.nearest(self.level, n, shifts[:, 3 * k : 3 * k + 3]) for k, n in enumerate(heads)
        ]


class OffsetPooling(nn.Module):
    """Algorithm 2: for each head, the neighbours' maximum minus the point's own feature."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.project = nn.ModuleList(
            nn.Linear(width, width // heads, bias=False) for _ in range(heads)
        )
        self.norm = nn.BatchNorm1d(width, momentum=0.03)
        nn.init.zeros_(self.norm.weight)

    def forward(self, x: Tensor, scene: Scene, graphs: list[Any]) -> Tensor:
        heads = ((project(x), graph) for project, graph in zip(self.project, graphs, strict=True))
        pooled = [scene.edge_max(graph, own, MAX_NEIGHBOURS) - own for own, graph in heads]
        return self.norm(torch.cat(pooled, dim=1))


def mlp(width: int, ratio: float) -> nn.Sequential:
    """Algorithm 3."""
    hidden = round(width * ratio)
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), Dense(hidden, width, gain=0.0))


class OffsetBlock(nn.Module):
    """Algorithm 4. Each residual branch starts at zero, and is dropped row by row in training."""

    def __init__(self, level: int, width: int, shape: OffsetShape) -> None:
        super().__init__()
        self.level, self.shape = level, shape
        self.mlps = nn.ModuleList(mlp(width, shape.mlp_ratio) for _ in range(3))
        self.searches = nn.ModuleList(OffsetKnn(level, width, shape) for _ in range(2))
        self.poolings = nn.ModuleList(OffsetPooling(width, len(shape.heads)) for _ in range(4))

    def _dropped(self, branch: Tensor, depth: int) -> Tensor:
        if not self.training:
            return branch
        rate = self.shape.drop_path * depth / 3
        return branch * nn.functional.dropout(torch.ones_like(branch[:, :1]), rate)

    def forward(self, x: Tensor, scene: Scene) -> Tensor:
        coarse = scene.nearest(self.level, self.shape.coarse_neighbours)
        x = x + self._dropped(self.mlps[0](x), 0)
        for stage, search in enumerate(self.searches):
            graphs = search(x, scene, coarse)
            for depth in (2 * stage, 2 * stage + 1):
                x = x + self._dropped(self.poolings[depth](x, scene, graphs), depth)
            x = x + self._dropped(self.mlps[stage + 1](x), depth)
        return x
