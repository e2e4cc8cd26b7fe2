"""Beam patterns, and the labelled scan that each takes of a street."""

import math
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import ConfigError
from pc_perception.simulator.raycast import cast
from pc_perception.simulator.street import street

_LAYOUT = [*((name, "<f4") for name in ("x", "y", "z", "intensity")), ("label", "<u4")]


@dataclass(frozen=True)
class Sensor:
    """`beams` evenly spaced rings, or with `repeating` off as many rays on a drifting pattern."""

    beams: int
    columns: int
    lowest_deg: float
    highest_deg: float
    field_deg: float = 360.0
    range_m: float = 80.0
    repeating: bool = True

    def rays(self, phase: float) -> Array:
        """(beams * columns, 3) unit vectors, ring by ring from the top."""
        index = np.arange(self.beams * self.columns)
        if self.repeating:
            across, down = (
                index % self.columns / self.columns,
                index // self.columns / (self.beams - 1),
            )
        else:
            across = (index * 0.003_819_66 + phase) % 1
            down = np.abs((index * 0.061_803_4 * math.sqrt(2) + phase) % 2 - 1)
        azimuth = np.radians((across - 0.5) * self.field_deg)
        elevation = np.radians(self.highest_deg + down * (self.lowest_deg - self.highest_deg))
        flat = np.cos(elevation)
        return np.stack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)], axis=1)


SENSORS = {
    "spinning16": Sensor(16, 1800, -15, 15),
    "spinning32": Sensor(32, 1084, -30.7, 10.7),
    "spinning64": Sensor(64, 2048, -24.8, 2),
    "spinning128": Sensor(128, 2048, -22.5, 22.5),
    "forward": Sensor(96, 700, -12.5, 12.5, field_deg=120),
    # A Livox Mid-360's field of view, upright and upside down, in a levelled frame.
    "mid360": Sensor(100, 200, -7, 52, range_m=40, repeating=False),
    "mid360_inverted": Sensor(100, 200, -52, 7, range_m=40, repeating=False),
}


def simulate(seed: int = 0, sensor: str = "spinning64", height_m: float = 1.73) -> Array:
    """(N,) records of x, y, z, intensity and true `label`, about the sensor, with z up.

    The seed alone decides the street. Rays that hit nothing are left out.
    """
    if sensor not in SENSORS:
        raise ConfigError(f"unknown sensor {sensor!r}; the sensors are {', '.join(SENSORS)}")
    rng = np.random.default_rng(seed)
    solids, half_width = street(rng)
    origin = np.array([0, rng.uniform(-0.25, 0.25) * half_width, height_m])
    rays = SENSORS[sensor].rays(rng.random())
    distance, hit = cast(solids, origin, rays, seed % 2**32)
    seen = (distance < SENSORS[sensor].range_m) & (rng.random(len(rays)) > 0.02)
    distance, hit = distance[seen] + rng.normal(0, 0.015, seen.sum()), hit[seen]
    scan = np.empty(len(hit), _LAYOUT)
    scan["x"], scan["y"], scan["z"] = (rays[seen] * distance[:, None]).T
    reflectance = np.array([solid.reflectance for solid in solids])[hit]
    scan["intensity"] = np.clip(reflectance + rng.normal(0, 0.06, len(hit)), 0, 1).round(2)
    scan["label"] = np.array([solid.label for solid in solids])[hit]
    return scan
