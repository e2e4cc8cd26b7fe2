"""Beam patterns."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pc_perception.arrays import Array

_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Sensor:
    """`beams` times `columns` rays: on rings, on a drifting spiral, or on a forward rosette."""

    beams: int
    columns: int
    lowest_deg: float
    highest_deg: float
    field_deg: float = 360.0
    range_m: float = 80.0
    pattern: Literal["rings", "drifting", "rosette"] = "rings"
    # From 0 for evenly spaced rings, towards 1 for rings that crowd at the horizon.
    crowding: float = 0.0

    def rays(self, phase: float) -> Array:
        """(beams * columns, 3) unit vectors, as they are fired or ring by ring from the top."""
        index = np.arange(self.beams * self.columns)
        if self.pattern == "rings":
            across = index % self.columns / self.columns
            down = index // self.columns / (self.beams - 1)
        elif self.pattern == "drifting":
            across = (index / (self.columns + _GOLDEN) + phase) % 1
            down = (index % 4 + np.abs((index * _GOLDEN / 1500 + phase) % 2 - 1)) / 4
        else:
            petal = np.sin(index * math.pi / self.columns)
            turn = index * math.pi / self.columns * _GOLDEN / 2 + math.tau * phase
            across = (1 + petal * np.cos(turn)) / 2
            down = (1 + petal * np.sin(turn)) / 2
        degrees = self.highest_deg + down * (self.lowest_deg - self.highest_deg)
        outermost = np.where(degrees > 0, self.highest_deg, self.lowest_deg)
        elevation = np.radians(degrees * (1 - self.crowding * (1 - degrees / outermost)))
        azimuth = np.radians((across - 0.5) * self.field_deg)
        flat = np.cos(elevation)
        return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=1)


SENSORS = {
    "spinning16": Sensor(16, 1800, -15, 15),
    "spinning32": Sensor(32, 1084, -30.7, 10.7),
    "spinning40": Sensor(40, 1800, -25, 15, crowding=0.75),
    "spinning64": Sensor(64, 2048, -24.8, 2, crowding=0.25),
    "spinning128": Sensor(128, 2048, -22.5, 22.5),
    "ouster64": Sensor(64, 1024, -22.5, 22.5),
    "ouster_wide": Sensor(64, 1024, -45, 45, range_m=45),
    "forward": Sensor(96, 700, -12.5, 12.5, field_deg=120),
    "rosette": Sensor(60, 400, -38, 38, field_deg=70, pattern="rosette"),
    # A Livox Mid-360's field of view, upright and upside down, in a levelled frame.
    "mid360": Sensor(25, 800, -7, 52, range_m=40, pattern="drifting"),
    "mid360_inverted": Sensor(25, 800, -52, 7, range_m=40, pattern="drifting"),
    # A Unitree L2's half sphere, which hangs under a legged robot's head.
    "unitree": Sensor(40, 320, -88, 6, range_m=30, pattern="drifting"),
}
