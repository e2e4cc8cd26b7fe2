"""`paper`: Lin and Feragen's scene network, layer for layer as they released it."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import gelu

from pc_perception.nn.dense import Dense, unit
from pc_perception.nn.scene import BlockScene
from pc_perception.nn.switches import WHOLE, Switches
from pc_perception.runtime.geometry import EDGE_WIDTH
from pc_perception.settings import Settings

_BASE_RADIUS_SQUARED = 0.005
_BANDWIDTH = 0.1
_STEM_RADIUS = 0.05
_FIRST = 20


class PointSettings(Settings):
    """What the paper's three networks share."""

    key_points: Literal["farthest", "random"] = "farthest"
    dropout: float = Field(default=0.5, ge=0, lt=1)
    switches: Switches = WHOLE


class PaperShape(PointSettings):
    """The scene network has the released widths."""

    preset: Literal["paper"] = "paper"


class SetAbstraction(nn.Module):
    """The stem: a perceptron on each of a point's first neighbours, and their maximum."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.project = Dense(inputs, EDGE_WIDTH)
        self.first = nn.Parameter(
            torch.randn(4, EDGE_WIDTH) * torch.tensor([[10], [10], [10], [0]])
        )
        self.second = nn.Parameter(torch.randn(EDGE_WIDTH, EDGE_WIDTH) / EDGE_WIDTH**0.5)
        self.norm = nn.BatchNorm1d(EDGE_WIDTH, momentum=0.03)

    def forward(self, x: Tensor, scene: BlockScene) -> Tensor:
        ball = {"radius": _STEM_RADIUS, "bandwidth": _BANDWIDTH, "dilation": "none"}
        edges = scene.graph("BlockBall", 0, source=0, limit=_FIRST, **ball)
        return self.norm(scene.edge_mlp(edges, self.first, self.second, self.project(x))).relu()


class PositionEncoder(nn.Module):
    """The maximum of GELU(a linear map of key point, neighbour and their offset), widened.

    The map splits into a term for each end of an edge. GELU has one minimum, so the maximum lies
    at the highest or the lowest neighbour's term, and no tensor has a row for each edge.
    """

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.width = outputs // 8
        self.key, self.neighbour, self.offset = (nn.Linear(3, self.width, False) for _ in range(3))
        self.norm = nn.BatchNorm1d(self.width, momentum=0.03)
        self.widen = nn.Sequential(unit(self.width, outputs // 4), Dense(outputs // 4, outputs))

    def forward(self, keys: Tensor, sources: Tensor, scene: BlockScene, edges: object) -> Tensor:
        far, width = self.neighbour(sources) + self.offset(sources), self.width
        both = torch.cat([far, -far] * max(8 // width, 1), dim=1)  # at least one whole vector
        extremes, own = scene.edge_max(edges, both, _FIRST), self.key(keys) - self.offset(keys)
        ends = [own + extremes[:, :width], own - extremes[:, width : 2 * width]]
        high, low = self.norm(torch.cat(ends)).chunk(2) if self.training else map(self.norm, ends)
        return self.widen(torch.maximum(gelu(high), gelu(low)))


class PointDiffConv(nn.Module):
    """Eq. 12, from the points of level `source` to the key points of `level`.

    The squared radius doubles with each `scale`.
    """

    def __init__(
        self, source: int, level: int, scale: int, inputs: int, outputs: int, switches: Switches
    ) -> None:
        super().__init__()
        self.source, self.level, self.switches = source, level, switches
        self.radius = (_BASE_RADIUS_SQUARED * 2**scale) ** 0.5 * switches.radius
        self.query, self.key = Dense(inputs + 3, inputs // 4), Dense(inputs + 3, inputs // 4)
        self.mix, self.position = Dense(2 * inputs, outputs), PositionEncoder(outputs)

    def _edges(self, scene: BlockScene) -> object:
        switches, where = self.switches, {"source": self.source, "radius": self.radius}
        if switches.grouping == "knn":
            return scene.graph("BlockNearest", self.level, limit=switches.neighbours, **where)
        density = {"bandwidth": _BANDWIDTH * switches.bandwidth, "dilation": switches.dilation}
        return scene.graph("BlockBall", self.level, **where, **density)

    def forward(self, x: Tensor, scene: BlockScene) -> Tensor:
        keys, sources = scene.coordinates(self.level), scene.coordinates(self.source)
        own, edges = x, self._edges(scene)
        if self.level != self.source:
            own = scene.edge_mean(scene.graph("KeyPoints", self.level, source=self.source), x)
        query, key = self.query(torch.cat([own, keys], 1)), self.key(torch.cat([x, sources], 1))
        mean = scene.attend(edges, query, key, x, self.switches)
        smoothed = torch.cat([mean - own if self.switches.laplacian else mean, own], dim=1)
        return gelu(self.mix(smoothed) + self.position(keys, sources, scene, edges))


class Propagation(nn.Module):
    """Interpolates the level above, and joins it with a skip connection that it gates."""

    def __init__(self, level: int, coarse: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.level, hidden = level, (coarse + skip) // 2
        self.from_coarse, self.from_skip = Dense(coarse, skip), Dense(skip, skip)
        self.gate = Dense(skip, 1)
        self.units = nn.Sequential(
            unit(coarse + skip, hidden), unit(hidden, hidden), unit(hidden, outputs)
        )

    def forward(self, coarse: Tensor, skip: Tensor, scene: BlockScene) -> Tensor:
        edges = scene.graph("BlockNearest", self.level, source=self.level + 1, limit=3)
        x = scene.edge_mean(edges, coarse)
        gate = self.gate(gelu(self.from_coarse(x) + self.from_skip(skip))).sigmoid()
        return self.units(torch.cat([skip * gate, x], dim=1))


class PointUnet(nn.Module):
    """The encoder and the attention U-Net decoder, from `width` channels at the stem."""

    def __init__(self, width: int, switches: Switches) -> None:
        super().__init__()
        self.embed, self.stem = unit(3, width), SetAbstraction(width)
        widths, wide = [width << level for level in range(5)], 8 * width
        self.down = nn.ModuleList(
            PointDiffConv(k, k + 1, k, widths[k] if k else EDGE_WIDTH, widths[k + 1], switches)
            for k in range(4)
        )
        self.up = nn.ModuleList(
            Propagation(k, widths[4] if k == 3 else wide, widths[k], wide) for k in range(4)
        )
        self.refine = nn.ModuleList(
            PointDiffConv(k, k, k - 1, wide, wide, switches) for k in (1, 2, 3)
        )

    def forward(self, scene: BlockScene) -> tuple[Tensor, list[Tensor]]:
        """Each point's features, and the encoder's at each level."""
        skips = [self.embed(scene.coordinates(0))]
        x = self.stem(skips[0], scene)
        for layer in self.down:
            skips.append(x := layer(x, scene))
        for level in (3, 2, 1, 0):
            x = self.up[level](x, skips[level], scene)
            x = self.refine[level - 1](x, scene) if level else x
        return x, skips


def point_head(inputs: int, dropout: float) -> nn.Sequential:
    """To 128 channels."""
    return nn.Sequential(unit(inputs, 256), nn.Dropout(dropout), unit(256, 128), unit(128, 128))


class Paper(nn.Module):
    """Maps isolated blocks to (n0, classes) logits, one row for each sampled point."""

    def __init__(self, shape: PaperShape, classes: int) -> None:
        super().__init__()
        self.unet, self.head = PointUnet(16, shape.switches), point_head(131, shape.dropout)
        self.classify = nn.Linear(128, classes)

    def forward(self, scene: BlockScene) -> Tensor:
        return self.classify(self.head(torch.cat([scene.coordinates(0), self.unet(scene)[0]], 1)))
