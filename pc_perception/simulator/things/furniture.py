"""Seats, tables and shelves, with whoever sits on them and whatever stands on them."""

from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids
from pc_perception.simulator.things import people
from pc_perception.simulator.things.clutter import legs, material

_OCCUPIED_SHARE = 0.25
_OFFICE_CHAIR_SHARE = 0.5
_ARMREST_SHARE = 0.4
_SCREEN_SHARE = 0.5
_PARTITION_SHARE = 0.25


def _seat_someone(dice: Dice, seat: Solids, height: float, y: float = 0.0) -> None:
    if dice.chance(_OCCUPIED_SHARE):
        body = people.body(dice, people.seated_pose(dice), people.adult_height(dice))
        seat.put(body, (-0.05, y, height + 0.09))


def chair(dice: Dice) -> Solids:
    """On four legs or on a swivel."""
    thing = Solids()
    cloth = material(dice, 0.005)
    width = dice.uniform(0.4, 0.55)
    height = dice.uniform(0.42, 0.52)
    thing.box(cloth, (width, width, 0.08), (0, 0, height - 0.08), rounding=0.4)
    gap = dice.uniform(0, 0.2)
    back = (dice.uniform(0.04, 0.12), width, dice.uniform(0.25, 0.7))
    at = (-width / 2 - 0.03, 0, height + gap)
    thing.box(cloth, back, at, pitch=-dice.uniform(0, 0.25), rounding=dice.uniform(0.1, 0.7))
    thing.box(cloth, (0.04, 0.1, gap + 0.1), (-width / 2, 0, height - 0.05))
    if dice.chance(_OFFICE_CHAIR_SHARE):
        thing.cylinder(cloth, (0.07, 0.07, height))
        thing.cylinder(cloth._replace(gaps=0.5), (0.62, 0.62, 0.1))
    else:
        legs(thing, cloth, width - 0.05, width - 0.05, height)
    if dice.chance(_ARMREST_SHARE):
        for side in (-1, 1):
            thing.box(cloth, (0.35, 0.06, 0.05), (-0.03, side * (width / 2 + 0.03), height + 0.18))
    _seat_someone(dice, thing, height)
    return thing


def bench(dice: Dice) -> Solids:
    """With a back or without."""
    thing = Solids()
    wood = material(dice)
    length = dice.uniform(1.3, 2.4)
    thing.box(wood, (0.48, length, 0.07), (0, 0, 0.4))
    legs(thing, wood, 0.4, length - 0.3, 0.4)
    if dice.chance(0.7):
        thing.box(wood._replace(gaps=0.15), (0.05, length, 0.38), (-0.28, 0, 0.52), pitch=-0.2)
    for y in (-length / 4, length / 4):
        _seat_someone(dice, thing, 0.47, y)
    return thing


def sofa(dice: Dice) -> Solids:
    """A sofa or an armchair."""
    thing = Solids()
    cloth = material(dice, 0.015)
    length = dice.uniform(0.8, 2.4)
    soft = dice.uniform(0.2, 0.6)
    thing.box(cloth, (0.85, length, 0.42), (0, 0, 0.03), rounding=soft)
    thing.box(cloth, (0.28, length, dice.uniform(0.7, 1.05)), (-0.36, 0, 0.03), rounding=soft)
    for side in (-1, 1):
        thing.box(cloth, (0.85, 0.2, 0.6), (0, side * length / 2, 0.03), rounding=soft)
    _seat_someone(dice, thing, 0.43)
    return thing


def _goods(dice: Dice, thing: Solids, depth: float, length: float, z: float, most: float) -> None:
    """Add a row of things up to `most` tall."""
    for y in dice.spots(-length / 2, length / 2, 0.3 * most + 0.1, dice.scale(0.1, 1)):
        size = (depth * dice.uniform(0.3, 1), most * dice.uniform(0.2, 1), dice.uniform(0.1, most))
        at = (dice.around(depth - size[0]) / 2, y, z)
        thing.box(material(dice), size, at, rounding=dice.choice([0, 0, 0, 0.6]))


def table(dice: Dice) -> Solids:
    """A desk or a workbench, with its chairs."""
    thing = Solids()
    top = material(dice)
    depth, length, height = dice.uniform(0.6, 1.3), dice.uniform(0.8, 3), dice.uniform(0.68, 0.95)
    thing.box(top, (depth, length, 0.04), (0, 0, height - 0.04))
    legs(thing, top, depth - 0.1, length - 0.1, height)
    _goods(dice, thing, depth, length, height, 0.45)
    _goods(dice, thing, depth, length / 2, 0, 0.6)
    if dice.chance(_SCREEN_SHARE):
        for y in dice.spots(-length / 2, length / 2, 0.6, 0.4):
            at = (-depth / 4, y, height + 0.12)
            thing.box(material(dice), (0.05, 0.58, 0.36), at, yaw=dice.around(0.5))
    if dice.chance(_PARTITION_SHARE):
        thing.box(top, (0.05, length, dice.uniform(1.1, 1.7)), (-depth / 2, 0, 0))
    for y in dice.spots(-length / 2, length / 2, 0.7, 0.8):
        thing.put(chair(dice), (depth / 2 + dice.uniform(0, 0.4), y, 0), 3.14 + dice.around(0.8))
    return thing


def _shelves(dice: Dice, depth: float, length: float, height: float, pitch: float) -> Solids:
    thing = Solids()
    frame = material(dice)
    legs(thing, frame, depth, length, height)
    for level in range(int(height / pitch) + 1):
        thing.box(frame, (depth, length, 0.06 * pitch), (0, 0, 0.05 + level * pitch))
        _goods(dice, thing, depth, length, 0.05 + (level + 0.06) * pitch, 0.8 * pitch)
    return thing


def bookcase(dice: Dice) -> Solids:
    """Shelves of a room's size."""
    depth, length, height = dice.uniform(0.3, 0.6), dice.uniform(0.8, 2.2), dice.uniform(1, 2.1)
    return _shelves(dice, depth, length, height, dice.uniform(0.35, 0.6))


def rack(dice: Dice, height: float) -> Solids:
    """One bay of a warehouse's racking, 2.7 m long."""
    return _shelves(dice, 1.1, 2.7, height, dice.uniform(1.0, 1.6))


def counter(dice: Dice) -> Solids:
    """A reception desk, a kitchen unit or a large machine under its cover."""
    thing = Solids()
    size = (dice.uniform(0.5, 1.6), dice.uniform(1, 4), dice.uniform(0.7, 1.6))
    thing.box(material(dice, 0.01), size, rounding=dice.choice([0, 0, 0.3, 0.6]))
    _goods(dice, thing, size[0], size[1] * 0.8, size[2] - 0.03, 0.4)
    return thing
