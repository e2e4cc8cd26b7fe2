"""`street`: a U-Net of diffConvs over the voxel levels."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from pc_perception.nn.scene import Scene
from pc_perception.runtime.geometry import BLOCK_LEVEL, CHANNEL_STEP, FEATURE_WIDTH, KEY_WIDTH
from pc_perception.settings import Settings

_Width = Annotated[int, Field(gt=0, multiple_of=CHANNEL_STEP)]
_Depth = Annotated[int, Field(ge=0)]


class StreetShape(Settings):
    """Widths and depths. Tuples run over levels 1 to 4; the finest level has no graph."""

    preset: Literal["street"] = "street"
    stem_width: _Width = 16
    head_width: _Width = 16
    widths: tuple[_Width, _Width, _Width, _Width] = (32, 48, 64, 128)
    value_widths: tuple[_Width, _Width, _Width, _Width] = (16, 16, 32, 64)
    encoder_depths: tuple[_Depth, _Depth, _Depth, _Depth] = (2, 1, 2, 2)
    decoder_depths: tuple[_Depth, _Depth, _Depth] = (1, 1, 1)


class Dense(nn.Sequential):
    """Linear and BatchNorm, which export folds into one."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        norm = nn.BatchNorm1d(outputs, momentum=0.03)
        nn.init.constant_(norm.weight, gain)
        super().__init__(nn.Linear(inputs, outputs, bias=False), norm)


class DiffConv(nn.Module):
    """A residual diffConv (Eq. 12) on a narrower projection of its input."""

    def __init__(self, level: int, width: int, value_width: int) -> None:
        super().__init__()
        self.level = level
        self.project = Dense(width, value_width + 2 * KEY_WIDTH, gain=0.7)
        self.directions = nn.Parameter(0.5 * torch.randn(3, value_width))
        self.mix = Dense(3 * value_width, width, gain=0.5)

    def forward(self, x: Tensor, scene: Scene) -> Tensor:
        gathered = scene.diffconv(self.level, self.project(x), self.directions)
        return torch.relu_(x + self.mix(gathered))


class _Layers(nn.ModuleList):
    def forward(self, x: Tensor, scene: Scene) -> Tensor:
        for layer in self:
            x = layer(x, scene)
        return x


class Street(nn.Module):
    """Maps a scene to (n0, classes) logits, one row for each finest voxel."""

    def __init__(self, shape: StreetShape, classes: int) -> None:
        super().__init__()

        def layers(depths: tuple[int, ...]) -> nn.ModuleList:
            return nn.ModuleList(
                _Layers(
                    DiffConv(k + 1, shape.widths[k], shape.value_widths[k]) for _ in range(depth)
                )
                for k, depth in enumerate(depths)
            )

        self.stem = Dense(FEATURE_WIDTH, shape.stem_width)
        self.skip = Dense(FEATURE_WIDTH, shape.head_width, gain=0.5)
        self.down = nn.ModuleList(map(Dense, (shape.stem_width, *shape.widths), shape.widths))
        self.up = nn.ModuleList(map(Dense, shape.widths, (shape.head_width, *shape.widths)))
        self.encoder, self.decoder = layers(shape.encoder_depths), layers(shape.decoder_depths)
        self.classify = nn.Linear(shape.head_width, classes)

    def forward(self, scene: Scene) -> Tensor:
        features = scene.features()
        x, skips = torch.relu_(self.stem(features)), [self.skip(features)]
        for level in range(1, BLOCK_LEVEL):
            x = torch.relu_(self.down[level - 1](scene.pool(level, x)))
            x = self.encoder[level - 1](x, scene)
            skips.append(x)
        for level in reversed(range(BLOCK_LEVEL - 1)):
            x = torch.relu(scene.unpool(level, self.up[level](x), skips[level]))
            if level:
                x = self.decoder[level - 1](x, scene)
        return self.classify(x)
