"""Spots clouds that the network would label wrongly through no fault of its own."""

import math
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import CloudError
from pc_perception.pipeline.ground_search import HIGHEST_USUAL_SENSOR_M

_LEAST_POINTS = 100
_COARSEST_STEP_M = 0.03
_MAP_FACTOR = 20
_WIDEST_SCAN_M = 300.0
_LARGEST_NORTHING_M = 1e7
_WIDEST_IN_DEGREES = 0.2
_STEEPEST_EXTENT = 50
# The mean of a turn's bearings, as unit vectors, has no length, and that of a half turn 0.64.
_LEAST_SLICE_RESULTANT = 0.6
_SLICES_TO_BE_SURE = 2


@dataclass(frozen=True)
class Doubt:
    """Something that may make a cloud's labels wrong. Those of one `kind` have one cause."""

    kind: str
    text: str


class Extent:
    """Where a sample of a cloud's valid (n, 3) points lies, in what are taken to be metres."""

    def __init__(self, sample: Array, metres_per_unit: Array) -> None:
        self._kind = sample.dtype
        self._xyz = sample * metres_per_unit
        self._is_telling = len(sample) >= _LEAST_POINTS
        self.middle_m = _median(self._xyz) if len(sample) else np.zeros(3)
        apart = np.abs(self._xyz - self.middle_m).max(axis=1, initial=0)
        self._spread = _median(apart) if len(sample) else 0.0

    @property
    def is_map(self) -> bool:
        """Whether the origin is too far from the points to be their sensor's place."""
        return bool(np.abs(self.middle_m).max() > _MAP_FACTOR * self._spread)

    def lost_precision(self) -> Doubt | None:
        """float32 cannot hold map coordinates."""
        step = float(np.spacing(np.float32(min(np.abs(self.middle_m).max(), 1e30))))
        if self._kind != np.float32 or step < _COARSEST_STEP_M:
            return None
        text = f"float32 has rounded these map coordinates to steps of {100 * step:.0f} cm"
        return Doubt("precision", f"{text}: store them as float64, or about a local origin")

    def wrong_units(self, sensor_height_m: float | None) -> Doubt | None:
        """For a cloud whose units nobody has stated."""
        if not self._is_telling:
            return None
        if self._spread > _WIDEST_SCAN_M and not self.is_map:
            sign = f"in millimetres or centimetres: half of it lies over {self._spread:.0f} away"
        elif abs(self.middle_m[1]) > _LARGEST_NORTHING_M:
            sign = f"in feet: its northing is {self.middle_m[1]:,.0f}"
        elif sensor_height_m and sensor_height_m > HIGHEST_USUAL_SENSOR_M:
            sign = f"in feet, unless its sensor is {sensor_height_m:.1f} m above the ground"
        else:
            return None
        return Doubt("units", f"the cloud looks to be {sign}. Set `units`, to m if it is right")

    def refuse_degrees(self) -> None:
        """No scale makes metres of longitude and latitude."""
        if not self._is_telling:
            return
        x, y, z = np.ptp(self._xyz, axis=0)
        is_needle = max(x, y) < _WIDEST_IN_DEGREES and z > _STEEPEST_EXTENT * max(x, y)
        if is_needle and np.abs(self.middle_m[:2]).max() <= 360:
            raise CloudError("x and y look to be longitude and latitude: project them, as to UTM")


def _median(values: Array) -> Array:
    return np.partition(values, len(values) // 2, axis=0)[len(values) // 2]


class SliceWatch:
    """Notices a sensor that sends each turn as many narrow clouds."""

    def __init__(self) -> None:
        self._bearing: float | None = None
        self._steps = 0

    def check(self, sample: Array) -> Doubt | None:
        """Take the next cloud's (n, 3) sample."""
        if not len(sample):
            return None
        bearings = np.arctan2(sample[:, 1], sample[:, 0])
        x, y = float(np.cos(bearings).mean()), float(np.sin(bearings).mean())
        resultant = min(math.hypot(x, y), 1.0)
        width = math.sqrt(24 * (1 - resultant))  # of evenly spread bearings with that resultant
        before = self._bearing
        self._bearing = math.atan2(y, x) if resultant > _LEAST_SLICE_RESULTANT else None
        if before is None or self._bearing is None:
            self._steps = 0
            return None
        step = abs(math.remainder(self._bearing - before, math.tau))
        self._steps = self._steps + 1 if step > width / 2 else 0
        if self._steps < _SLICES_TO_BE_SURE:
            return None
        text = f"each cloud is only a slice of a turn, about {math.degrees(step):.0f} degrees wide"
        return Doubt("slices", f"{text}: set the driver to send whole turns")
