"""Named filters, which take some classes out of a cloud."""

import numpy as np
from pydantic import Field

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.settings import Settings


class Filter(Settings):
    """Invalid points always go."""

    drop: list[str] = Field(min_length=1, description="Classes to take out")
    min_confidence: float = Field(
        0.0, ge=0, le=1, description="A point of those classes stays if its confidence is lower"
    )

    def keeps(self, labels: Array, confidence: Array, classes: Classes) -> Array:
        """(N,) bool."""
        kept_below = np.full(INVALID_LABEL + 1, np.inf, np.float32)
        kept_below[classes.ids(self.drop)] = self.min_confidence
        kept_below[INVALID_LABEL] = -np.inf
        return confidence < kept_below.take(labels)


PRESETS = {
    "static": Filter(drop=["vehicle", "cycle", "person"], min_confidence=0.0),
    "obstacles": Filter(drop=["road", "sidewalk", "terrain"], min_confidence=0.45),
}
