"""What is remembered of a robot's surroundings, by one input or by several together."""

import itertools

from pc_perception.classes import Classes
from pc_perception.pipeline.anchor import Anchor
from pc_perception.pipeline.costmap import CostmapSettings, RollingCostmap
from pc_perception.pipeline.tracking import Tracker

_MOST_FRAMES = 16


class Surroundings:
    """Inputs that TF puts into the same frame share its tracks and its costmap."""

    def __init__(self, classes: Classes, costmap: CostmapSettings) -> None:
        costmap.costs(classes)  # refuses an unknown class now
        self._classes = classes
        self._costmap_settings = costmap
        self._numbers = itertools.count(1)
        self._trackers: dict[str, Tracker] = {}
        self._costmaps: dict[str, RollingCostmap] = {}

    def forget(self, frame_id: str) -> None:
        """Start that frame afresh. No id is given twice."""
        self._trackers.pop(frame_id, None)
        self._costmaps.pop(frame_id, None)

    def tracker(self, anchor: Anchor) -> Tracker:
        """That of the anchor's frame."""
        if anchor.frame_id not in self._trackers:
            self._make_room()
            self._trackers[anchor.frame_id] = Tracker(self._numbers)
        return self._trackers[anchor.frame_id]

    def costmap(self, anchor: Anchor) -> RollingCostmap:
        """That of the anchor's frame."""
        if anchor.frame_id not in self._costmaps:
            self._make_room()
            self._costmaps[anchor.frame_id] = RollingCostmap(self._costmap_settings, self._classes)
        return self._costmaps[anchor.frame_id]

    def _make_room(self) -> None:
        for known in (self._trackers, self._costmaps):
            if len(known) >= _MOST_FRAMES:
                self.forget(next(iter(known)))
