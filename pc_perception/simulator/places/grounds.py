"""Open places: plazas, yards, car parks, parks and rough ground."""

import math

from pc_perception.classes import ROAD, SIDEWALK, TERRAIN
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.places import ground
from pc_perception.simulator.site import Site
from pc_perception.simulator.solids import Solids, Surface
from pc_perception.simulator.things import clutter, mixes, plants, structures

_BAY_M = 2.6


def _enclose(site: Site, half_x: float, half_y: float, built_share: float) -> None:
    """Buildings, fences and hedges along the four sides of a rectangle."""
    dice = site.dice
    for quarter, (along, out) in enumerate([(half_x, half_y), (half_y, half_x)] * 2):
        side = Solids()
        for start, end in dice.stretches(-along, along, 7, 30):
            at = ((start + end) / 2, out + dice.uniform(0, 0.25 * out), 0)
            if dice.chance(built_share):
                side.put(structures.building(dice, end - start, 5), at)
            elif dice.chance(0.7):
                side.put(dice.choice([structures.fence, plants.hedge])(dice, end - start), at)
        site.fixed.put(side, yaw=quarter * math.pi / 2)


def _beds(site: Site, count: int, half_x: float, half_y: float) -> None:
    """Kerbed patches of grass."""
    dice = site.dice
    for _ in range(count):
        length, width, kerb = dice.scale(2, 20), dice.scale(1.5, 10), dice.uniform(0.03, 0.18)
        at = (dice.around(half_x), dice.around(half_y), 0)
        shape = dice.choice([site.fixed.box, site.fixed.cylinder])
        shape(ground.paving(dice), (length + 0.3, width + 0.3, kerb), at)
        shape(ground.grass(dice), (length, width, kerb + 0.03), at)


def plaza(dice: Dice, _sensor_height_m: float) -> Site:
    """Paved from wall to wall, with beds, steps and ramps, and often a crowd."""
    site = Site(dice)
    half_x, half_y = dice.uniform(10, 35), dice.uniform(5, 25)
    x, y = (-half_x, half_x), (-half_y, half_y)
    paving = ground.paving(dice)
    site.fixed.slab(paving, ground.EVERYWHERE, ground.EVERYWHERE, 0)
    _enclose(site, half_x, half_y, built_share=0.8)
    _beds(site, dice.randint(0, 6), half_x, half_y)
    for _ in range(dice.randint(0, 2)):
        at = (dice.around(half_x), dice.around(half_y), 0)
        site.fixed.put(ground.terrace(dice, paving), at, dice.randrange(4) * math.pi / 2)
    for _ in range(dice.randint(0, 3)):
        at = (dice.around(half_x), dice.around(half_y), 0)
        site.fixed.put(structures.fence(dice, dice.uniform(2, 9)), at, dice.choice([0, 1.571]))
    site.stand_robot(x, y, on=[SIDEWALK])
    site.scatter(mixes.GREENERY, dice.uniform(10, 80), x, y, on=[TERRAIN])
    site.scatter({plants.tree: 1, structures.pole: 1}, dice.uniform(2, 16), x, y)
    site.scatter(mixes.STREET_FURNITURE, dice.uniform(8, 45), x, y)
    site.scatter(mixes.PEOPLE, dice.scale(3, 50), x, y)
    return site


def yard(dice: Dice, _sensor_height_m: float) -> Site:
    """A small court, with two-wheelers and odds and ends along its walls."""
    site = Site(dice)
    half_x, half_y = dice.uniform(4, 16), dice.uniform(2.5, 10)
    x, y = (-half_x, half_x), (-half_y, half_y)
    surface = dice.choice([ground.paving, ground.paving, ground.asphalt])(dice)
    site.fixed.slab(surface, ground.EVERYWHERE, ground.EVERYWHERE, 0)
    _enclose(site, half_x, half_y, built_share=0.7)
    _beds(site, dice.randint(0, 2), half_x, half_y)
    site.stand_robot(x, y)
    site.scatter(mixes.VEHICLES, dice.uniform(0, 4), x, y)
    for wall in (-half_y, half_y):
        site.scatter(mixes.STREET_FURNITURE, dice.uniform(3, 16), x, (0.6 * wall, 1.1 * wall))
    site.scatter(mixes.STOCK, dice.uniform(0, 8), x, y)
    site.scatter(mixes.GREENERY, dice.uniform(0, 12), (-25, 25), (-20, 20))
    site.scatter(mixes.PEOPLE, dice.uniform(0, 6), x, y)
    return site


def park_cars(site: Site, half_x: float, rows: list[float], taken_share: float) -> None:
    """Rows of bays along x, with cars in that share of them."""
    dice = site.dice
    for y in rows:
        for bay in range(int(2 * half_x / _BAY_M)):
            if dice.chance(taken_share):
                x = (bay + 0.5) * _BAY_M - half_x
                yaw = dice.choice([-1, 1]) * math.pi / 2 + dice.gauss(0, 0.04)
                site.stand(dice.pick(mixes.VEHICLES)(dice), x, y + dice.around(0.3), yaw)


def car_park(dice: Dice, _sensor_height_m: float) -> Site:
    """Asphalt within a kerb, with islands."""
    site = Site(dice)
    half_x, half_y = dice.uniform(12, 30), dice.choice([8.5, 16.5, 24.5])
    x, y = (-half_x, half_x), (-half_y, half_y)
    site.fixed.slab(ground.asphalt(dice), ground.EVERYWHERE, ground.EVERYWHERE, 0)
    path = dice.uniform(0.2, 4)
    for quarter, out in enumerate([half_y, half_x] * 2):
        border = Solids()
        border.slab(ground.paving(dice), ground.EVERYWHERE, (out, out + path), 0.12)
        border.slab(ground.grass(dice), ground.EVERYWHERE, (out + path, 200), 0.16)
        site.fixed.put(border, yaw=quarter * math.pi / 2)
    _enclose(site, half_x + path + 1, half_y + path + 1, built_share=0.4)
    _beds(site, dice.randint(0, 3), half_x, half_y)
    site.stand_robot(x, y, on=[ROAD])
    rows = [row for row in (-21.5, -10.7, -5.6, 5.6, 10.7, 21.5) if abs(row) < half_y - 2]
    park_cars(site, half_x, rows, dice.uniform(0.1, 0.8))
    site.scatter(mixes.GREENERY, dice.uniform(20, 110), (-45, 45), (-40, 40), on=[TERRAIN])
    site.scatter({structures.pole: 1}, dice.uniform(2, 10), x, y)
    site.scatter(mixes.STREET_FURNITURE, dice.uniform(0, 12), x, y)
    site.scatter(mixes.PEOPLE, dice.uniform(0, 12), x, y)
    return site


def _hills(site: Site, surface: Surface, count: int) -> None:
    dice = site.dice
    for _ in range(count):
        hill = ground.mound(dice, surface, dice.scale(5, 40), dice.scale(5, 25))
        site.fixed.put(hill, (dice.around(35), dice.around(35), 0), dice.heading())


def _path(site: Site, surface: Surface, width: float, offset_m: float) -> None:
    """A winding strip just above the grass, that passes within that distance of the origin."""
    dice = site.dice
    start = (dice.around(offset_m), dice.around(offset_m))
    heading = dice.heading()
    for yaw in (heading, heading + math.pi):
        x, y = start
        bend = dice.gauss(0, 0.1)
        for _ in range(9):
            middle = (x + 2.5 * math.cos(yaw), y + 2.5 * math.sin(yaw), 0)
            site.fixed.box(surface, (5.6, width, 0.004), middle, yaw=yaw)
            x += 5 * math.cos(yaw)
            y += 5 * math.sin(yaw)
            yaw += bend


def park(dice: Dice, _sensor_height_m: float) -> Site:
    """A park or a campus: lawns and paths among trees, with buildings beyond."""
    site = Site(dice)
    area = (-40.0, 40.0)
    lawn = ground.grass(dice)
    site.fixed.slab(lawn, ground.EVERYWHERE, ground.EVERYWHERE, 0)
    for offset_m in (1, 12, 25)[: dice.randint(1, 3)]:
        _path(site, ground.paving(dice), dice.uniform(1.5, 5), offset_m)
    _hills(site, lawn, dice.randint(0, 5))
    _enclose(site, dice.uniform(15, 45), dice.uniform(10, 40), built_share=dice.uniform(0, 0.7))
    site.stand_robot((-4, 4), (-4, 4), on=[dice.choice([SIDEWALK, SIDEWALK, TERRAIN])])
    site.scatter(mixes.GREENERY, dice.uniform(30, 160), area, area, on=[TERRAIN])
    site.scatter(mixes.STREET_FURNITURE, dice.uniform(4, 25), (-20, 20), (-20, 20))
    site.scatter(mixes.PEOPLE, dice.uniform(2, 20), (-20, 20), (-20, 20))
    return site


def rough(dice: Dice, _sensor_height_m: float) -> Site:
    """Slopes, tall grass, scrub and rocks, with a track through them."""
    site = Site(dice)
    area = (-35.0, 35.0)
    meadow = ground.grass(dice, wildness=dice.uniform(1.2, 3))
    site.fixed.slab(meadow, ground.EVERYWHERE, ground.EVERYWHERE, 0)
    track = dice.choice([ground.asphalt(dice), ground.grass(dice, wildness=0.4)])
    _path(site, track, dice.uniform(2.5, 5), 3)
    _hills(site, meadow, dice.randint(3, 12))
    site.stand_robot((-4, 4), (-4, 4))
    scrub = {**mixes.GREENERY, plants.weeds: 8, clutter.rock: 1, clutter.beam: 0.5}
    site.scatter(scrub, dice.uniform(50, 240), area, area, on=[TERRAIN])
    site.scatter({structures.pole: 1, **mixes.PEOPLE}, dice.uniform(1, 10), (-20, 20), (-20, 20))
    return site
