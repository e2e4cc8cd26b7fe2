"""The labelled scan that a sensor takes of a place."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import ConfigError
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.places import PLACES
from pc_perception.simulator.returns import Faults, measure
from pc_perception.simulator.sensors import SENSORS, Sensor
from pc_perception.simulator.site import Site
from pc_perception.simulator.solids import Solids, rotation
from pc_perception.simulator.things import clutter

_Entry = TypeVar("_Entry")
_LAYOUT = [*((name, "<f4") for name in ("x", "y", "z", "intensity")), ("label", "<u4")]

_ROBOT_SENSORS = {
    "spinning16": 5,
    "spinning32": 2,
    "spinning40": 1,
    "spinning64": 0.5,
    "spinning128": 1,
    "ouster64": 3,
    "ouster_wide": 1.5,
    "forward": 1,
    "rosette": 0.7,
    "mid360": 4,
    "mid360_inverted": 1,
    "unitree": 0.6,
}
_CAR_SENSORS = {"spinning64": 7, "spinning32": 2, "spinning40": 1, "ouster64": 1, "forward": 0.5}
_ROADS = ("street", "city", "avenue", "country", "car_park")
_CAR_SHARE_OF_ROADS = 0.55
_CAR_HEIGHT_M = (1.6, 2.1)
_ROBOT_HEIGHTS_M = {(0.15, 0.3): 1, (0.3, 1.3): 8, (1.3, 2.0): 1.5, (2.0, 3.0): 0.4}
_CROWDED_SHARE = {"car": 0.25, "robot": 0.85}
_TILTED_SHARE = 0.25
_GREATEST_TILT = math.radians(35)
_BODY_SHARE = 0.25


def simulate(
    seed: int = 0,
    sensor: str = "spinning64",
    height_m: float = 1.73,
    place: str = "street",
    *,
    crowded: bool = False,
) -> Array:
    """(N,) records of x, y, z, intensity and true `label`, about a good sensor, with z up.

    A crowded place has people and things close to the sensor. Rays that hit nothing are left out.
    """
    pattern = _named("sensor", sensor, SENSORS)
    site = _named("place", place, PLACES).build(Dice(seed), height_m, crowded=crowded)
    return scan_of(site, pattern, height_m, np.eye(3), Faults())


def varied_scan(seed: int, places: Mapping[str, float] | None = None) -> Array:
    """As `simulate`, with a place, sensor, mount and faults that the seed decides.

    `places` gives the odds of each place, in place of its own. Mirror images have the label 255.
    """
    dice = Dice(seed)
    name = dice.pick(places or {name: place.odds for name, place in PLACES.items()})
    on_car = name in _ROADS and dice.chance(_CAR_SHARE_OF_ROADS)
    sensor = SENSORS[dice.pick(_CAR_SENSORS if on_car else _ROBOT_SENSORS)]
    height_m = dice.uniform(*(_CAR_HEIGHT_M if on_car else dice.pick(_ROBOT_HEIGHTS_M)))
    crowded = dice.chance(_CROWDED_SHARE["car" if on_car else "robot"])
    site = _named("place", name, PLACES).build(dice, height_m, crowded=crowded)
    tilt = dice.gauss(0, 0.015)
    if not on_car and dice.chance(_TILTED_SHARE):
        tilt = dice.triangular(0, _GREATEST_TILT, 0)
    if not on_car and dice.chance(_BODY_SHARE):
        site.fixed.put(_robot_body(dice, height_m), site.robot, dice.heading())
    return scan_of(site, sensor, height_m, rotation(tilt, dice.heading()), Faults.drawn(dice))


def scan_of(site: Site, sensor: Sensor, height_m: float, turn: Array, faults: Faults) -> Array:
    """The scan of a sensor that is turned by a (3, 3) matrix, levelled again."""
    rng = np.random.default_rng(site.dice.getrandbits(64))
    rays = sensor.rays(rng.random()) @ turn.T
    x, y, z = site.robot
    returns = measure(site.table, (x, y, z + height_m), rays, sensor.beams, faults, rng)
    seen = np.flatnonzero(returns.distance < sensor.range_m)
    scan = np.empty(len(seen), _LAYOUT)
    scan["x"], scan["y"], scan["z"] = (rays[seen] * returns.distance[seen, None]).T
    scan["intensity"] = np.minimum(returns.intensity[seen], 1).round(3)
    scan["label"] = returns.label[seen]
    return scan


def _named(kind: str, name: str, entries: Mapping[str, _Entry]) -> _Entry:
    if name not in entries:
        raise ConfigError(f"unknown {kind} {name!r}; the {kind}s are {', '.join(entries)}")
    return entries[name]


def _robot_body(dice: Dice, sensor_height_m: float) -> Solids:
    """The deck under a sensor, and masts beside it."""
    body = Solids()
    deck = max(sensor_height_m - dice.uniform(0.08, 0.4), 0.05)
    size = (dice.uniform(0.4, 1.0), dice.uniform(0.3, 0.6), deck)
    body.box(clutter.material(dice), size, (-size[0] * dice.uniform(0, 0.4), 0, 0), rounding=0.3)
    for _ in range(dice.randint(0, 4)):
        girth = dice.scale(0.015, 0.12)
        mast = (girth, girth, dice.uniform(0.2, 0.9))
        body.box(clutter.material(dice), mast, (-dice.uniform(0.15, 0.5), dice.around(0.25), deck))
    return body
