"""What the pipeline makes of one cloud."""

from collections.abc import Mapping

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.errors import ConfigError
from pc_perception.pipeline.filters import Filter
from pc_perception.pipeline.levelling import Up
from pc_perception.pipeline.plausibility import Doubt
from pc_perception.segmenter import Segmentation


class FilterMasks:
    """Each filter's mask, worked out when it is first asked for."""

    def __init__(
        self, filters: Mapping[str, Filter], points: Array, result: Segmentation, classes: Classes
    ) -> None:
        self._filters = filters
        self._inputs = (points, result.labels, result.confidence, classes)
        self._masks: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._filters:
            raise ConfigError(
                f"unknown filter {name!r}; the filters are {', '.join(self._filters)}"
            )
        if name not in self._masks:
            self._masks[name] = self._filters[name].keeps(*self._inputs)
        return self._masks[name]


class Frame:
    """Arrays have one entry for each input point, in the input's order."""

    def __init__(
        self,
        result: Segmentation,
        up: Up,
        to_level_m: Array,
        doubts: list[Doubt],
        masks: FilterMasks,
    ) -> None:
        self.labels = result.labels  # (N,) uint8 class ids, with 255 for an invalid point
        self.confidence = result.confidence  # (N,) float32
        self.stage_ms = result.stage_ms
        self.up = up
        self.doubts = doubts
        self._to_level_m = to_level_m
        self._masks = masks

    def kept(self, filter_name: str) -> Array:
        """(N,) bool: the points that a named filter leaves in."""
        return self._masks[filter_name]

    def levelled(self, xyz: Array) -> Array:
        """(N, 3) points of this cloud as the network saw them: in metres, with z up."""
        with np.errstate(invalid="ignore", over="ignore"):
            return xyz @ self._to_level_m.T
