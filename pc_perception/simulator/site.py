"""A place under construction, which stands things on its ground where there is room."""

import math
from collections.abc import Collection

import numpy as np

from pc_perception.arrays import Array
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.raycast import footing
from pc_perception.simulator.solids import Solids, Vector
from pc_perception.simulator.things import Odds

Span = tuple[float, float]

_FOOTPRINT_BELOW_M = 1.0
_FOOTPRINT_PROBES = ((0.5, 0.5), (0.1, 0.1), (0.1, 0.9), (0.9, 0.1), (0.9, 0.9))
_GREATEST_STEP_M = 0.45
_ROBOT_RADIUS_M = 0.3
_MOST_CLEARANCE_M = 1.3
_TRIES = 200


class Site:
    """Build `fixed` first: the ground, walls and fences. Then stand the robot and the things."""

    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.fixed = Solids()
        self.robot: Vector = (0.0, 0.0, 0.0)
        self._things = Solids()
        # The middle, cosine and sine of the heading, and half sizes of each footprint.
        self._taken = np.empty((0, 6))

    @property
    def table(self) -> Array:
        """All the solids."""
        whole = Solids()
        whole.put(self.fixed)
        whole.put(self._things)
        return whole.table

    def stand_robot(
        self, x: Span, y: Span, on: Collection[int] | None = None, radius_m: float = _ROBOT_RADIUS_M
    ) -> None:
        """At a free spot within those bounds, and on those classes of ground if it finds any."""
        for attempt in range(_TRIES):
            spot = (self.dice.uniform(*x), self.dice.uniform(*y))
            clearance = self.dice.uniform(_ROBOT_RADIUS_M, _MOST_CLEARANCE_M)
            around = np.add(spot, clearance * (2 * np.array(_FOOTPRINT_PROBES) - 1))
            height = self._ground_under(around, on if attempt < _TRIES / 2 else None)
            if height is not None:
                self.robot = (*spot, height)
                break
        self._taken = np.vstack([self._taken, (*self.robot[:2], 1, 0, radius_m, radius_m)])

    def stand(
        self, thing: Solids, x: float, y: float, yaw: float, on: Collection[int] | None = None
    ) -> None:
        """Add a thing, unless its spot is taken, uneven, or not of those classes of ground."""
        low, high = (corner[:2] for corner in thing.bounds(_FOOTPRINT_BELOW_M))
        if not (low < high).all():
            return
        cos, sin = math.cos(yaw), math.sin(yaw)
        probes = (low + (high - low) * _FOOTPRINT_PROBES) @ ((cos, sin), (-sin, cos)) + (x, y)
        footprint = np.array([[*probes[0], cos, sin, *(high - low) / 2]])
        if _within(probes, self._taken) or _within(self._taken[:, :2], footprint):
            return
        height = self._ground_under(probes, on)
        if height is not None:
            self._things.put(thing, (x, y, height), yaw)
            self._taken = np.vstack([self._taken, footprint])

    def scatter(
        self, odds: Odds, count: float, x: Span, y: Span, on: Collection[int] | None = None
    ) -> None:
        """Try to stand about that many things within those bounds."""
        dice = self.dice
        for _ in range(int(count + dice.random())):
            spot = (dice.uniform(*x), dice.uniform(*y))
            label = footing(self.fixed.table, *spot)[1]
            if label >= 0 and (on is None or label in on):
                self.stand(dice.pick(odds)(dice), *spot, dice.heading())

    def surround_robot(self, odds: Odds, count: int, nearest_m: float, farthest_m: float) -> None:
        """Try to stand that many things about the robot, as many near as far."""
        dice = self.dice
        for _ in range(count):
            distance = dice.scale(nearest_m, farthest_m)
            bearing = dice.heading()
            x = self.robot[0] + distance * math.cos(bearing)
            y = self.robot[1] + distance * math.sin(bearing)
            self.stand(dice.pick(odds)(dice), x, y, dice.heading())

    def _ground_under(self, probes: Array, on: Collection[int] | None) -> float | None:
        """The ground's height at the first probe, if there is room at all of them."""
        middle, label = footing(self.fixed.table, *probes[0])
        if label < 0 or (on is not None and label not in on):
            return None
        for probe in probes[1:]:
            height, label = footing(self.fixed.table, *probe)
            if label < 0 or abs(height - middle) > _GREATEST_STEP_M:
                return None
        return middle


def _within(points: Array, footprints: Array) -> bool:
    """Whether any of the (n, 2) points lies in any of the footprints."""
    middle_x, middle_y, cos, sin, half_length, half_width = footprints.T
    x = points[:, :1] - middle_x
    y = points[:, 1:] - middle_y
    along = np.abs(x * cos + y * sin) < half_length
    return bool((along & (np.abs(y * cos - x * sin) < half_width)).any())
