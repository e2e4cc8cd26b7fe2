"""What the pipeline makes of one cloud."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.errors import ConfigError
from pc_perception.pipeline.costmap import Costmap
from pc_perception.pipeline.filters import OBSTACLES, Filter, presets_for
from pc_perception.pipeline.labelled import LabelledCloud
from pc_perception.pipeline.levelling import Up
from pc_perception.pipeline.plausibility import Doubt
from pc_perception.pipeline.surroundings import Surroundings
from pc_perception.pipeline.tracking import TrackedObject


@dataclass(frozen=True)
class Frame:
    """Arrays have one entry for each input point, in the input's order.

    Each output is worked out when it is first read. Tracks and the costmap learn only from the
    frames of which they are read, so read them in order.
    """

    cloud: LabelledCloud
    up: Up
    doubts: list[Doubt]
    stage_ms: dict[str, float]
    time_s: float
    _to_level_m: Array
    _filters: Mapping[str, Filter]
    _surroundings: Surroundings
    _source: object
    _masks: dict[str, Array] = field(default_factory=dict)

    @property
    def labels(self) -> Array:
        """(N,) uint8 class ids, with 255 for an invalid point."""
        return self.cloud.labels

    @property
    def confidence(self) -> Array:
        """(N,) float32."""
        return self.cloud.confidence

    def kept(self, filter_name: str) -> Array:
        """(N,) bool: the points that a named filter leaves in."""
        if filter_name not in self._filters:
            names = ", ".join(self._filters)
            raise ConfigError(f"unknown filter {filter_name!r}; the filters are {names}")
        if filter_name not in self._masks:
            self._masks[filter_name] = self._filters[filter_name].keeps(self.cloud)
        return self._masks[filter_name]

    @cached_property
    def objects(self) -> list[TrackedObject]:
        """People, vehicles, cycles and other things in the way."""
        tracker = self._surroundings.tracker(self.cloud.anchor)
        return tracker.update(self.cloud.detections, self.time_s, self._source)

    @cached_property
    def costmap(self) -> Costmap:
        """The ground's costs and the obstacles about the robot."""
        grid = self._surroundings.costmap(self.cloud.anchor)
        return grid.update(self.cloud, self.obstacles, self.time_s, self._source)

    @property
    def obstacles(self) -> Array:
        """(N,) bool: what the `obstacles` filter keeps, even where that filter is not offered."""
        if OBSTACLES in self._filters:
            return self.kept(OBSTACLES)
        preset = presets_for(self.cloud.classes).get(OBSTACLES)
        return preset.keeps(self.cloud) if preset else self.labels != INVALID_LABEL

    def levelled(self, xyz: Array) -> Array:
        """(N, 3) points of this cloud as the network saw them: in metres, with z up."""
        with np.errstate(invalid="ignore", over="ignore"):
            return xyz @ self._to_level_m.T
