"""A cloud with its labels: what every output is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.parallel import ALONE, Crew
from pc_perception.pipeline.anchor import Anchor
from pc_perception.pipeline.detection import Detections, detect


@dataclass(frozen=True)
class LabelledCloud:
    """`points` are encoded and level."""

    points: Array
    labels: Array
    confidence: Array
    classes: Classes
    anchor: Anchor
    crew: Crew = ALONE

    @cached_property
    def detections(self) -> Detections:
        """The things in this cloud alone."""
        return detect(self.points, self.labels, self.confidence, self.classes, self.anchor)

    def anchored_xyz(self, rows: Array) -> Array:
        """(n, 3) some of the points, in metres in the anchor's frame."""
        matrix = np.reshape(self.anchor.from_encoded, (3, 4))
        return self.points[rows, :3] @ matrix[:, :3].T + matrix[:, 3]
