"""Simulated things in real scans: a return is replaced where a thing is nearer along its ray."""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.raycast import cast
from pc_perception.simulator.solids import ORIGIN, Solids, Vector

_SPOT_TRIES = 12
_CANDIDATES = 200
# Points at these heights above a spot are in the way of a thing that would stand there.
_IN_THE_WAY_M = (0.25, 1.8)
_RANGE_NOISE_M = (0.004, 0.02)
_MEDIAN_REFLECTANCE = 0.22


@dataclass(frozen=True)
class Insertion:
    """The rows of a scan that now hit the things, and what each of them hits."""

    rows: Array
    xyz: Array
    label: Array
    reflectance: Array


def brightness(reflectance: Array) -> Array:
    """The share of a street's points that are darker than those reflectances."""
    contrast = (reflectance / _MEDIAN_REFLECTANCE) ** 2
    return contrast / (1 + contrast)


def free_spot(
    xyz: Array, ground_rows: Array, range_m: tuple[float, float], room_m: float, dice: Dice
) -> Vector | None:
    """A ground point within that span of the sensor, with nothing standing within `room_m`."""
    distance = np.hypot(xyz[ground_rows, 0], xyz[ground_rows, 1])
    within = np.flatnonzero((distance >= range_m[0]) & (distance <= range_m[1]))
    for _ in range(_SPOT_TRIES if len(within) else 0):
        # Most points are near the sensor, so a range is drawn first.
        candidates = np.array(dice.choices(within, k=_CANDIDATES))
        chosen = candidates[np.abs(distance[candidates] - dice.uniform(*range_m)).argmin()]
        x, y, z = xyz[ground_rows[chosen]].tolist()
        around = xyz[np.abs(xyz[:, 0] - x) < room_m]
        above = around[np.abs(around[:, 1] - y) < room_m, 2] - z
        if not ((above > _IN_THE_WAY_M[0]) & (above < _IN_THE_WAY_M[1])).any():
            return x, y, z
    return None


def insert(xyz: Array, things: Solids, dice: Dice) -> Insertion:
    """Cast the rays of (N, 3) valid points about a sensor at things in the same frame."""
    distance = np.sqrt(np.einsum("ij,ij->i", xyz, xyz))
    rays = xyz / np.maximum(distance, 1e-6)[:, None]
    table = things.table
    hits = cast(table, ORIGIN, rays, dice.getrandbits(32))
    rows = np.flatnonzero(hits.distance < distance)
    rng = np.random.default_rng(dice.getrandbits(64))
    reach = hits.distance[rows] + rng.normal(0, dice.uniform(*_RANGE_NOISE_M), len(rows))
    solids = hits.solid[rows]
    label = table["label"][solids].astype(np.int64)
    return Insertion(rows, rays[rows] * reach[:, None], label, table["reflectance"][solids])
