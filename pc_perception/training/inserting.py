"""Ray-casts simulated people, their look-alikes and low obstacles into training scans."""

import copy

import numpy as np
from numpy.random import Generator

from pc_perception.classes import GROUND, STREET, Classes
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.insertion import brightness, free_spot, insert
from pc_perception.simulator.solids import Solids
from pc_perception.simulator.things import Odds, clutter, mixes, people, vehicles
from pc_perception.training.points import Points, Role

_PEOPLE: Odds = {**mixes.PEOPLE, people.walking: 5, people.lying: 5, people.crouching: 3}
# A bare pallet is the hardest thing to tell from the ground.
_LOW_THINGS: Odds = {**mixes.LOW_THINGS, clutter.bare_pallet: 5}
_KINDS: tuple[Odds, ...] = (_PEOPLE, mixes.STREET_FURNITURE, _LOW_THINGS, {vehicles.rider: 1})
_KIND_ODDS = (9, 7, 5, 0.3)
_NEAREST_M = 2.0
_FARTHEST_M = (9, 14, 30)
_ROOM_M = (0.4, 0.9)
# In these shares of sectors the things' intensity says nothing of what they are.
_BACKGROUND_INTENSITY_SHARE = 0.15
_EVEN_INTENSITY_SHARE = 0.2


def with_things(points: Points, classes: Classes, count: int, rng: Generator) -> Points:
    """Stand up to that many things on a scan's ground. Those of other classes are unlabelled."""
    dice = Dice(int(rng.integers(2**63)))
    ground_rows = np.flatnonzero(points.among(classes.class_set(GROUND)))
    things = Solids()
    for _ in range(count):
        range_m = (_NEAREST_M, dice.choice(_FARTHEST_M))
        if spot := free_spot(points.xyz, ground_rows, range_m, dice.uniform(*_ROOM_M), dice):
            kind = dice.choices(_KINDS, _KIND_ODDS)[0]
            things.put(dice.pick(kind)(dice), spot, dice.heading())
    if not len(things.table):
        return points
    hit = insert(points.xyz, things, dice)
    changed = copy.deepcopy(points)
    changed.xyz[hit.rows] = hit.xyz
    changed.roles[hit.rows] = Role.GIVEN
    class_sets = np.array([classes.class_set([name]) for name in STREET.names])
    changed.class_sets[hit.rows] = class_sets[hit.label]
    if points.rank.any() and not dice.chance(_BACKGROUND_INTENSITY_SHARE):
        reflectance = (
            dice.scale(0.05, 0.8) if dice.chance(_EVEN_INTENSITY_SHARE) else hit.reflectance
        )
        speckle = np.exp(rng.normal(0, dice.uniform(0, 0.5), len(hit.rows)))
        changed.rank[hit.rows] = 1 + 254 * brightness(reflectance * speckle)
    return changed
