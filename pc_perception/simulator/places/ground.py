"""Kinds of ground, and its mounds and ramps."""

import math

from pc_perception.classes import ROAD, SIDEWALK, TERRAIN
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids, Surface, Vector
from pc_perception.simulator.things import structures

EVERYWHERE = (-200.0, 200.0)
PAINT = Surface(ROAD, 0.75)
_BARE_EARTH_SHARE = 0.12


def asphalt(dice: Dice) -> Surface:
    """A road's surface."""
    return Surface(ROAD, dice.uniform(0.12, 0.34), lumps_m=dice.uniform(0, 0.004))


def paving(dice: Dice) -> Surface:
    """A sidewalk's surface."""
    return Surface(SIDEWALK, dice.uniform(0.2, 0.4), lumps_m=dice.uniform(0.001, 0.007))


def grass(dice: Dice, wildness: float = 1.0) -> Surface:
    """From bare earth or a mown lawn to a meadow."""
    is_bare = dice.chance(_BARE_EARTH_SHARE)
    return Surface(
        TERRAIN,
        dice.uniform(0.2, 0.4) if is_bare else dice.uniform(0.26, 0.5),
        rough_m=wildness * (0.02 if is_bare else dice.scale(0.015, 0.16)),
        lumps_m=wildness * dice.scale(0.004, 0.025),
    )


def mound(dice: Dice, surface: Surface, length: float, width: float) -> Solids:
    """A rise of that extent, with slopes of up to about 25 degrees."""
    hill = Solids()
    height = min(length, width) * dice.uniform(0.02, 0.12)
    # The top fifth of an ellipsoid, which is 0.6 of its width across.
    hill.ellipsoid(surface, (length / 0.6, width / 0.6, 10 * height), (0, 0, -9 * height))
    return hill


def terrace(dice: Dice, surface: Surface) -> Solids:
    """A raised level beyond x = 0, reached by a ramp with steps beside it."""
    level = Solids()
    count = dice.randint(2, 7)
    width = dice.uniform(1.5, 4)
    flight = structures.steps(dice, structures.masonry(dice), width, count)
    run, _, rise = flight.bounds()[1]
    depth = dice.uniform(2, 8)
    level.put(flight, (-run, width / 2, 0))
    level.box(structures.masonry(dice), (depth, 2 * width, rise - 0.01), (depth / 2, 0, 0))
    level.box(surface, (depth - 0.02, 2 * width - 0.02, 0.02), (depth / 2, 0, rise - 0.02))
    ramp: Vector = (rise / math.tan(math.radians(dice.uniform(4, 14))), width, rise)
    level.slope(surface, (-ramp[0], -width / 2, 0), ramp, 0)
    return level
