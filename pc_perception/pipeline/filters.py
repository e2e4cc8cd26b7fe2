"""Named filters, which take some classes out of a cloud."""

from collections.abc import Collection, Mapping

import numpy as np
from pydantic import Field, model_validator

from pc_perception.arrays import Array, kernel
from pc_perception.classes import GROUND_NAMES, MOVING, THINGS, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.errors import ConfigError
from pc_perception.pipeline.ground_guard import stands_above_ground
from pc_perception.pipeline.labelled import LabelledCloud
from pc_perception.settings import Settings, validate


class Filter(Settings):
    """Invalid points always go."""

    drop: list[str] | None = Field(default=None, min_length=1, description="Classes to take out")
    keep: list[str] | None = Field(
        default=None, min_length=1, description="The only classes to leave in, instead of `drop`"
    )
    min_confidence: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="A point that is less sure counts as of no listed class",
    )
    ground_height_m: float = Field(
        default=0.0,
        ge=0,
        description="A point that stands higher above the ground is never dropped; 0 for off",
    )
    whole_objects: bool = Field(
        default=False,
        description="Take things as whole objects, and only those of a believable size",
    )

    @model_validator(mode="after")
    def _check(self) -> "Filter":
        if (self.drop is None) == (self.keep is None):
            raise ValueError("give either `drop` or `keep`")
        if self.keep and self.ground_height_m:
            raise ValueError("`ground_height_m` guards the classes of `drop`, and not of `keep`")
        return self

    def keeps(self, cloud: LabelledCloud) -> Array:
        """(N,) bool."""
        listed = self._whole_objects(cloud) if self.whole_objects else self._points(cloud)
        if self.keep:
            return listed
        kept = ~listed & (cloud.labels != INVALID_LABEL)
        if self.ground_height_m:
            kept |= stands_above_ground(cloud, listed, self.ground_height_m)
        return kept

    def _points(self, cloud: LabelledCloud, but: Collection[str] = ()) -> Array:
        names = [name for name in self.drop or self.keep or () if name not in but]
        least = np.full(INVALID_LABEL + 1, np.inf, np.float32)
        least[cloud.classes.ids(names)] = self.min_confidence
        return _reaches(cloud.labels, cloud.confidence, least)

    def _whole_objects(self, cloud: LabelledCloud) -> Array:
        """Things go by their objects, and any other listed class by its points."""
        listed = self._points(cloud, but=THINGS)
        found = cloud.detections
        is_named = np.array([name in (self.drop or self.keep or ()) for name in THINGS])
        is_sure = found.evidence.max(axis=1) >= self.min_confidence
        listed[found.rows_of(is_named[found.kinds] & is_sure)] = True
        return listed


@kernel
def _reaches(labels: Array, confidence: Array, least: Array) -> Array:
    reaches = np.empty(len(labels), np.bool_)
    for row in range(len(labels)):
        reaches[row] = confidence[row] >= least[labels[row]]
    return reaches


STATIC = "static"
OBSTACLES = "obstacles"
PRESETS = {
    STATIC: Filter(drop=list(MOVING), whole_objects=True),
    OBSTACLES: Filter(drop=list(GROUND_NAMES), min_confidence=0.35, ground_height_m=0.07),
}


def presets_for(classes: Classes) -> dict[str, Filter]:
    """The presets, each with those of its classes that a model has, if it has any."""
    return {
        name: preset.model_copy(update={"drop": known})
        for name, preset in PRESETS.items()
        if (known := classes.known(preset.drop or ()))
    }


def make_filter(name: str, given: Mapping[str, object], classes: Classes) -> Filter:
    """From its settings, over those of the preset of that name. `keep` replaces a preset."""
    preset = presets_for(classes).get(name)
    if not (preset or given):
        raise ConfigError(
            f"the filter {name!r} needs `drop` or `keep`; for this model's classes, those built in "
            f"are {', '.join(presets_for(classes)) or 'none'}"
        )
    defaults = preset.model_dump() if preset and "keep" not in given else {}
    made = validate(Filter, defaults | dict(given), f"filter.{name}")
    classes.ids(made.drop or made.keep or ())
    return made
