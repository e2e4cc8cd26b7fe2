"""The paper's shape classifier and part segmenter. They run in PyTorch only."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from pc_perception.nn.dense import unit
from pc_perception.nn.paper import PointDiffConv, PointSettings, PointUnet, point_head
from pc_perception.nn.torch_scenes import PointScene

# How many parts each of ShapeNetPart's categories has. Part ids run through them in order.
SHAPENET_PARTS = (4, 2, 2, 4, 4, 3, 3, 2, 4, 2, 6, 2, 3, 3, 3, 3)


class ClassifierShape(PointSettings):
    """`points` of each shape are used."""

    preset: Literal["classifier"] = "classifier"
    key_points: Literal["farthest", "random"] = "random"
    points: int = Field(default=1024, ge=32, le=2048)
    embedding: int = Field(default=1024, ge=1)

    @property
    def levels(self) -> tuple[int, ...]:
        """Points at each level."""
        return tuple(self.points >> shift for shift in (0, 1, 2, 3))


class PartsShape(PointSettings):
    """`points` of each shape are used. `parts` holds each category's number of parts."""

    preset: Literal["parts"] = "parts"
    points: int = Field(default=2048, ge=32, le=2048)
    parts: tuple[int, ...] = Field(default=SHAPENET_PARTS, min_length=1)

    @property
    def levels(self) -> tuple[int, ...]:
        """Points at each level."""
        return tuple(self.points >> shift for shift in (0, 2, 3, 4, 5))


class Classifier(nn.Module):
    """Maps shapes to (shapes, classes) logits."""

    def __init__(self, shape: ClassifierShape, classes: int) -> None:
        super().__init__()
        self.embed, self.widen = unit(3, 32), unit(512, shape.embedding)
        self.layers = nn.ModuleList(
            PointDiffConv(max(k - 1, 0), k, k, 32 << k, 64 << k, shape.switches) for k in range(4)
        )
        self.head = nn.Sequential(unit(2 * shape.embedding, 512), nn.Dropout(shape.dropout))
        self.classify = nn.Linear(512, classes)

    def forward(self, scene: PointScene) -> Tensor:
        x = self.embed(scene.coordinates(0))
        for layer in self.layers:
            x = layer(x, scene)
        return self.classify(self.head(scene.summary(3, self.widen(x))))


class PartSegmenter(nn.Module):
    """Maps shapes of known categories to (points, classes) logits."""

    def __init__(self, shape: PartsShape, classes: int) -> None:
        super().__init__()
        self.unet, self.categories = PointUnet(32, shape.switches), len(shape.parts)
        self.whole = unit(2 * (256 + 512) + self.categories, 256)
        self.head, self.classify = point_head(3 + 256 + 256, shape.dropout), nn.Linear(128, classes)

    def forward(self, scene: PointScene) -> Tensor:
        x, skips = self.unet(scene)
        category = nn.functional.one_hot(scene.categories(), self.categories).to(x.dtype)
        whole = torch.cat([scene.summary(3, skips[3]), scene.summary(4, skips[4]), category], dim=1)
        joined = [scene.coordinates(0), x, scene.spread(self.whole(whole))]
        return self.classify(self.head(torch.cat(joined, dim=1)))
