"""A robot's drive through a place, among people who walk."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.raycast import footing
from pc_perception.simulator.returns import Faults
from pc_perception.simulator.scans import scan_of
from pc_perception.simulator.sensors import Sensor
from pc_perception.simulator.site import Site
from pc_perception.simulator.solids import Solids
from pc_perception.simulator.things import people

PERIOD_S = 0.1
_STRIDE_M = 1.45


@dataclass(frozen=True)
class Walker:
    """Starts at a spot about the robot's own start, and keeps a velocity in m/s."""

    start: tuple[float, float]
    velocity: tuple[float, float]


def drive(
    site: Site, sensor: Sensor, height_m: float, speed: float, walkers: Sequence[Walker]
) -> Iterator[tuple[Array, Array]]:
    """Scans at 10 Hz without end, each with its 4 x 4 pose, of a robot that moves along x."""
    standing = Solids()
    standing.put_table(site.table)
    start = np.array(site.robot[:2])
    step = 0
    while True:
        time_s = step * PERIOD_S
        moment = Site(site.dice)
        moment.fixed.put(standing)
        moment.robot = _on_ground(site, np.add(start, (speed * time_s, 0)))
        for number, walker in enumerate(walkers):
            walked = np.multiply(walker.velocity, time_s)
            phase = number + math.tau * float(np.linalg.norm(walked)) / _STRIDE_M
            spot = _on_ground(site, start + walker.start + walked)
            heading = math.atan2(walker.velocity[1], walker.velocity[0])
            moment.fixed.put(people.in_step(Dice(number), phase), spot, heading)
        pose = np.eye(4)
        pose[:3, 3] = np.add(moment.robot, (0, 0, height_m))
        yield scan_of(moment, sensor, height_m, np.eye(3), Faults()), pose
        step += 1


def _on_ground(site: Site, spot: Array) -> tuple[float, float, float]:
    x, y = spot.tolist()
    return x, y, footing(site.fixed.table, x, y)[0]
