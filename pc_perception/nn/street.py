"""`street`: a U-Net of diffConvs over the voxel levels. `offset` swaps some for offset-KNN."""

from typing import Annotated, Literal

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from pc_perception.nn.dense import Dense
from pc_perception.nn.offset import OffsetBlock, OffsetShape
from pc_perception.nn.scene import Scene
from pc_perception.nn.switches import WHOLE, Switches
from pc_perception.runtime.geometry import BLOCK_LEVEL, CHANNEL_STEP, FEATURE_WIDTH, KEY_WIDTH
from pc_perception.settings import Settings

_Width = Annotated[int, Field(gt=0, multiple_of=CHANNEL_STEP)]
_Depth = Annotated[int, Field(ge=0)]


class StreetShape(Settings):
    """Widths and depths. Tuples run over levels 1 to 4; the finest level has no graph."""

    preset: Literal["street", "offset"] = "street"
    stem_width: _Width = 16
    head_width: _Width = 16
    widths: tuple[_Width, _Width, _Width, _Width] = (32, 48, 64, 128)
    value_widths: tuple[_Width, _Width, _Width, _Width] = (16, 16, 32, 64)
    encoder_depths: tuple[_Depth, _Depth, _Depth, _Depth] = (2, 1, 2, 2)
    decoder_depths: tuple[_Depth, _Depth, _Depth] = (1, 1, 1)
    shared_attention: bool = False  # a level's first diffConv attends for all of them
    switches: Switches = WHOLE
    offset: OffsetShape = OffsetShape()

    @property
    def offset_levels(self) -> tuple[int, ...]:
        """Where the encoder has an offset-KNN block instead of diffConvs."""
        return self.offset.levels if self.preset == "offset" else ()

    @model_validator(mode="after")
    def _check(self) -> "StreetShape":
        if self.preset != "offset" and self.offset != OffsetShape():
            raise ValueError("`offset` settings need `preset: offset`")
        if not all(self.offset.fits(self.widths[level - 1]) for level in self.offset_levels):
            raise ValueError(f"an offset level's width must be a multiple of {CHANNEL_STEP} a head")
        return self


class DiffConv(nn.Module):
    """A residual diffConv (Eq. 12) on a narrower projection of its input.

    Unless it `attends`, it has no queries and keys, and takes its level's last attention.
    """

    def __init__(self, level: int, shape: StreetShape, *, attends: bool) -> None:
        super().__init__()
        self.level, self.switches = level, shape.switches
        width = shape.widths[level - 1]
        value_width = shape.value_widths[level - 1]
        self.project = Dense(width, value_width + 2 * KEY_WIDTH * attends, gain=0.7)
        self.directions = nn.Parameter(0.5 * torch.randn(3, value_width))
        self.mix = Dense(3 * value_width, width, gain=0.5)

    def forward(self, x: Tensor, scene: Scene) -> Tensor:
        gathered = scene.diffconv(self.level, self.project(x), self.directions, self.switches)
        if not self.switches.laplacian:  # the neighbours' mean, in place of the difference from it
            width = self.directions.shape[1]
            mean = gathered[:, 2 * width :] - gathered[:, :width]
            gathered = torch.cat([mean, gathered[:, width:]], dim=1)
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
        attended: set[int] = set()

        def layer(level: int, *, is_replaced: bool) -> DiffConv:
            made = DiffConv(level, shape, attends=level not in attended)
            if shape.shared_attention and not is_replaced:
                attended.add(level)
            return made

        def layers(depths: tuple[int, ...], replaced: tuple[int, ...] = ()) -> nn.ModuleList:
            return nn.ModuleList(
                _Layers(layer(level, is_replaced=level in replaced) for _ in range(depth))
                for level, depth in enumerate(depths, start=1)
            )

        self.stem = Dense(FEATURE_WIDTH, shape.stem_width)
        self.skip = Dense(FEATURE_WIDTH, shape.head_width, gain=0.5)
        self.down = nn.ModuleList(map(Dense, (shape.stem_width, *shape.widths), shape.widths))
        self.up = nn.ModuleList(map(Dense, shape.widths, (shape.head_width, *shape.widths)))
        self.encoder = layers(shape.encoder_depths, replaced=shape.offset_levels)
        self.decoder = layers(shape.decoder_depths)
        for level in shape.offset_levels:
            self.encoder[level - 1] = OffsetBlock(level, shape.widths[level - 1], shape.offset)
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
