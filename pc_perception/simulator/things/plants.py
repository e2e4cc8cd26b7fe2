"""Trees, shrubs, hedges and tall weeds."""

import math

from pc_perception.classes import VEGETATION
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids, Surface, Vector

_CONIFER_SHARE = 0.2


def leaves(dice: Dice, depth_m: float) -> Surface:
    """Foliage that a ray enters by about that depth."""
    return Surface(
        VEGETATION,
        dice.uniform(0.18, 0.52),
        depth_m=depth_m * dice.scale(0.5, 2),
        lumps_m=depth_m * dice.uniform(0.2, 0.8),
    )


def _bark(dice: Dice) -> Surface:
    return Surface(VEGETATION, dice.uniform(0.2, 0.45), lumps_m=0.015)


def clumps(dice: Dice, plant: Solids, foliage: Surface, size: Vector, lift: float) -> None:
    """Add overlapping clumps that roughly fill an ellipsoid."""
    core = dice.uniform(0.5, 0.9)
    plant.ellipsoid(foliage, (core * size[0], core * size[1], 0.9 * size[2]), (0, 0, lift))
    for _ in range(dice.randint(4, 9)):
        wide, deep, high = (side * dice.uniform(0.2, 0.55) for side in size)
        x, y = dice.around(size[0] - wide) / 2, dice.around(size[1] - deep) / 2
        plant.ellipsoid(foliage, (wide, deep, high), (x, y, lift + dice.uniform(0, size[2] - high)))


def bush(dice: Dice) -> Solids:
    """From knee height to a thicket."""
    plant = Solids()
    width = dice.scale(0.7, 5)
    size = (width, width * dice.uniform(0.7, 1.3), width * dice.uniform(0.5, 1.3))
    clumps(dice, plant, leaves(dice, 0.06 + 0.05 * width), size, -0.2 * size[2])
    return plant


def shrub(dice: Dice) -> Solids:
    """Of a person's size, clipped or loose."""
    plant = Solids()
    width = dice.uniform(0.45, 1.1)
    clumps(dice, plant, leaves(dice, 0.09), (width, width, dice.uniform(0.7, 2.3)), -0.1)
    return plant


def weeds(dice: Dice) -> Solids:
    """A patch of tall grass or low cover."""
    plant = Solids()
    size = (dice.scale(0.8, 6), dice.scale(0.6, 2.5), dice.uniform(0.7, 1.8))
    clumps(dice, plant, leaves(dice, 0.25), size, -0.45 * size[2])
    return plant


def tree(dice: Dice) -> Solids:
    """A trunk that forks into a crown, or a conifer."""
    plant = Solids()
    bark = _bark(dice)
    crown = dice.uniform(2.5, 9)
    girth = crown * dice.uniform(0.04, 0.09)
    if dice.chance(_CONIFER_SHARE):
        skirt = dice.uniform(0, 2)
        plant.cylinder(bark, (girth, girth, skirt + crown))
        for tier in range(5):
            width = 0.7 * crown * (1 - tier / 5.5)
            at = (0, 0, skirt + 0.27 * crown * tier)
            plant.ellipsoid(leaves(dice, 0.3), (width, width, 0.45 * crown), at)
        return plant
    fork = (dice.gauss(0, 0.12), dice.gauss(0, 0.12), dice.uniform(1.3, 4.5))
    plant.rod(bark, (0, 0, -0.2), fork, girth)
    for _ in range(4):
        angle = dice.heading()
        tip = (0.3 * crown * math.cos(angle), 0.3 * crown * math.sin(angle), fork[2] + crown / 2)
        plant.rod(bark, fork, tip, girth * dice.uniform(0.3, 0.6))
    clumps(dice, plant, leaves(dice, 0.5), (crown, crown, crown), fork[2] - dice.uniform(0, 0.8))
    return plant


def staked_tree(dice: Dice) -> Solids:
    """A sapling between stakes of a person's height."""
    plant = Solids()
    wood = _bark(dice)
    stem = dice.uniform(1.4, 2.6)
    girth = dice.uniform(0.05, 0.14)
    plant.cylinder(wood, (girth, girth, stem + 0.6))
    crown = dice.uniform(0.8, 2.4)
    clumps(dice, plant, leaves(dice, 0.4), (crown, crown, 1.2 * crown), stem)
    count = dice.randint(1, 4)
    radius = dice.uniform(0.2, 0.45)
    height = dice.uniform(0.9, 2.0)
    lean = dice.choice([1.0, 0.3])
    for stake in range(count):
        x = radius * math.cos(math.tau * stake / count)
        y = radius * math.sin(math.tau * stake / count)
        plant.rod(wood, (x, y, 0), (lean * x, lean * y, height), 0.07)
        plant.rod(wood, (lean * x, lean * y, height - 0.1), (0, 0, height - 0.1), 0.06)
    return plant


def hedge(dice: Dice, length: float) -> Solids:
    """Along x, clipped or overgrown."""
    plant = Solids()
    height = dice.uniform(0.6, 2.8)
    width = dice.uniform(0.6, 1.6)
    foliage = leaves(dice, 0.09)
    plant.box(foliage, (length, width, height), rounding=dice.uniform(0, 0.35))
    wildness = dice.choice([0.3, 1.0, 1.5])
    for x in dice.spots(-length / 2, length / 2, 0.3, 1.2):
        size = wildness * dice.uniform(0.5, 1.3)
        at = (x, dice.around(width / 3), dice.uniform(0.2, 1) * height - size / 2)
        plant.ellipsoid(foliage, (1.3 * size, size, size), at)
    return plant
