"""Streets along x: in a suburb, a city or the country, and avenues with verges."""

import math
from dataclasses import dataclass

from pc_perception.classes import ROAD, SIDEWALK, TERRAIN
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.places import ground
from pc_perception.simulator.site import Site, Span
from pc_perception.simulator.solids import Solids, Surface
from pc_perception.simulator.things import Odds, mixes, plants, structures, vehicles

_REACH_M = 60.0
_BLOCK_DEPTH_M = 70.0
_KERB_STRIP_M = 2.1
_JUNCTION_SHARE = 0.6
_MARKED_SHARE = 0.6
_ISLAND_SHARE = 0.2
_DRIVEWAY_SHARE = 0.55
_BANK_SHARE = 0.3
_ON_ROAD_SHARE = 0.35
# A sensor above this is a car's, on the road.
_ROOF_HEIGHT_M = 1.5


@dataclass(frozen=True)
class Style:
    """Spans are drawn from anew for each block or plot."""

    road_half_width_m: Span
    sidewalk_m: Span
    sidewalk_share: float
    verge_share: float
    garden_share: float
    setback_m: Span
    built_share: float
    most_storeys: int
    plants_per_100_m2: Span
    people: Span
    furniture: Span


SUBURB = Style((2.5, 5.5), (1.2, 3.5), 0.9, 0.3, 0.85, (2, 12), 0.8, 3, (2, 10), (0, 14), (4, 25))
CITY = Style((3.5, 9), (2.2, 8), 1.0, 0.15, 0.15, (2, 8), 0.95, 6, (0.5, 3), (8, 50), (20, 70))
AVENUE = Style((4, 10), (1.3, 3), 0.95, 0.8, 0.45, (0.5, 6), 0.85, 5, (2, 8), (0, 20), (6, 30))
COUNTRY = Style((2.5, 6), (1.5, 3), 0.55, 0.65, 1.0, (8, 25), 0.2, 2, (1, 10), (0, 6), (0, 8))


def street(style: Style, dice: Dice, sensor_height_m: float) -> Site:
    """The robot is on the road or on a sidewalk."""
    site = Site(dice)
    half = dice.uniform(*style.road_half_width_m)
    _road(site, half)
    for yaw in (0.0, math.pi):
        side = Solids()
        for span in _blocks(dice):
            side.put(_Block(dice, style, span).build(), (0, half, 0))
        site.fixed.put(side, yaw=yaw)
    lanes = (1.2 - half, half - 1.2)
    if sensor_height_m > _ROOF_HEIGHT_M:
        site.stand_robot((-5, 5), lanes, on=[ROAD], radius_m=2.0)
    elif dice.chance(_ON_ROAD_SHARE):
        site.stand_robot((-5, 5), lanes, on=[ROAD])
    else:
        site.stand_robot((-8, 8), (-half - 6, half + 6), on=[SIDEWALK])
    for side_sign in (-1, 1):
        _populate(site, style, half, side_sign)
    return site


def _road(site: Site, half: float) -> None:
    dice = site.dice
    surface = ground.asphalt(dice)
    site.fixed.slab(surface, ground.EVERYWHERE, ground.EVERYWHERE, 0)
    crown = half * dice.uniform(0.001, 0.02)
    # The top of a flattened cylinder of twice the road's width, which falls by `crown` to the kerb.
    thickness = 2 * crown / (1 - math.sqrt(0.75))
    axis_z = crown - thickness / 2
    site.fixed.rod(surface, (-200, 0, axis_z), (200, 0, axis_z), thickness, width=4 * half)
    if dice.chance(_MARKED_SHARE):
        for x in range(-45, 45, 9):
            site.fixed.slab(ground.PAINT, (x, x + 4), (-0.07, 0.07), crown + 0.002)
        for y in (0.4 - half, half - 0.4):
            site.fixed.slab(ground.PAINT, (-60, 60), (y - 0.07, y + 0.07), 0.2 * crown + 0.002)
    for spot in dice.spots(-40, 40, 3, 20):
        patch = (dice.uniform(1, 8), dice.uniform(0.6, half), crown + 0.003)
        site.fixed.box(ground.asphalt(dice), patch, (spot, 0, 0))
    if half > 4.5 and dice.chance(2 * _ISLAND_SHARE):
        surface = dice.choice([ground.paving, ground.grass])(dice)
        island = (dice.uniform(8, 70), dice.uniform(1.2, half - 2), crown + 0.12)
        site.fixed.cylinder(surface, island, (dice.around(25), 0, 0))


def _blocks(dice: Dice) -> list[Span]:
    if not dice.chance(_JUNCTION_SHARE):
        return [(-_REACH_M, _REACH_M)]
    junction = dice.around(30)
    gap = dice.uniform(2.5, 6)
    return [(-_REACH_M, junction - gap), (junction + gap, _REACH_M)]


class _Block:
    """The land between two side roads, from its kerb at y = 0 outwards."""

    def __init__(self, dice: Dice, style: Style, span: Span) -> None:
        self._dice = dice
        self._style = style
        self._start, self._end = span
        self._solids = Solids()
        has_sidewalk = dice.chance(style.sidewalk_share)
        self._lawn = ground.grass(dice)
        self._base = ground.paving(dice) if has_sidewalk else self._lawn
        self._kerb = dice.triangular(0.02, 0.19, 0.11)
        self._verge = dice.uniform(0.8, 4) * dice.chance(style.verge_share)
        self._sidewalk = dice.uniform(*style.sidewalk_m) if has_sidewalk else 0.8
        self._has_bays = has_sidewalk and not self._verge and dice.chance(0.3)
        self._edge = self._verge + self._sidewalk + _KERB_STRIP_M * self._has_bays

    def build(self) -> Solids:
        """The ground with its kerbs, and the plots behind the sidewalk."""
        dice = self._dice
        radius = dice.uniform(_KERB_STRIP_M, 7)
        inner = (self._start + radius, self._end - radius)
        self._solids.slab(self._base, inner, (_KERB_STRIP_M, radius), self._kerb)
        self._solids.slab(self._base, (self._start, self._end), (radius, 200), self._kerb)
        for x in inner:
            self._solids.cylinder(self._base, (2 * radius, 2 * radius, self._kerb), (x, radius, 0))
        for span in dice.stretches(*inner, 3, 14):
            self._kerb_strip(span)
        margin = min(self._sidewalk, 3) + 0.3 * radius
        for span in dice.stretches(self._start + margin, self._end - margin, 9, 28):
            self._plot(span)
        return self._solids

    def _grass_over(self, lawn: Surface, x: Span, y: Span) -> None:
        self._solids.slab(lawn, x, y, self._kerb + self._dice.uniform(0.01, 0.09))

    def _kerb_strip(self, span: Span) -> None:
        kind = self._dice.pick({"kerb": 5, "dropped": 1, "bay": 9 * self._has_bays})
        if kind == "dropped":
            size = (_KERB_STRIP_M, span[1] - span[0], self._kerb - 0.015)
            self._solids.slope(self._base, (sum(span) / 2, 0, 0.015), size, math.pi / 2)
        elif kind == "kerb":
            self._solids.slab(self._base, span, (0, _KERB_STRIP_M), self._kerb)
            if self._verge or self._has_bays:
                self._grass_over(self._lawn, span, (0.12, self._verge or _KERB_STRIP_M))

    def _plot(self, span: Span) -> None:
        dice, style = self._dice, self._style
        start, end = span
        has_garden = dice.chance(style.garden_share)
        setback = dice.uniform(*style.setback_m) if has_garden else dice.choice([0, 0, 0.5, 3])
        is_built = dice.chance(style.built_share)
        if is_built:
            length = max(end - start - dice.uniform(1, 7) * has_garden, 6)
            house = structures.building(dice, length, style.most_storeys)
            yaw = dice.gauss(0, 0.06) * has_garden
            self._solids.put(house, (sum(span) / 2, self._edge + setback, self._kerb), yaw)
        if not has_garden:
            return
        if is_built and dice.chance(_DRIVEWAY_SHARE):
            start += dice.uniform(2.5, 5)
        lawn = dice.choice([self._lawn, ground.grass(dice)])
        self._grass_over(lawn, (start, end), (self._edge, _BLOCK_DEPTH_M))
        middle = (start + end) / 2
        if dice.chance(_BANK_SHARE):
            run = dice.uniform(2, 10)
            size = (run, end - start, run * dice.uniform(0.05, 0.45))
            self._solids.slope(lawn, (middle, self._edge + 0.5, self._kerb), size, math.pi / 2)
        elif not is_built:
            hill = ground.mound(dice, lawn, dice.uniform(12, 40), 2 * setback)
            self._solids.put(hill, (middle, self._edge + setback, self._kerb))
        fenced = 1.0 if is_built else 0.35
        self._boundary(end - start, (middle, self._edge + 0.1), 0, fenced)
        self._boundary(setback + 8, (end, self._edge + setback / 2 + 4), math.pi / 2, fenced / 2)

    def _boundary(self, length: float, middle: Span, yaw: float, share: float) -> None:
        dice = self._dice
        x, y = middle
        if dice.chance(0.4 * share):
            self._solids.put(structures.fence(dice, length), (x, y, self._kerb), yaw)
        if dice.chance(0.55 * share):
            hedge = plants.hedge(dice, length * dice.uniform(0.5, 1))
            self._solids.put(hedge, (x, y + dice.uniform(0.4, 1), self._kerb), yaw)


def _populate(site: Site, style: Style, half: float, side: int) -> None:
    """Stand the things of one side of the road."""
    dice = site.dice
    along = (-45.0, 45.0)

    def across(near: float, far: float) -> Span:
        return side * (half + near), side * (half + far)

    parked_at = side * (half + dice.choice([-1, -1, -0.2, 1.1]))
    for x in dice.spots(-_REACH_M, _REACH_M, 4.9, dice.scale(1.2, 200)):
        site.stand(dice.pick(mixes.VEHICLES)(dice), x, parked_at, dice.gauss(0, 0.04))
    for x in dice.spots(-_REACH_M, _REACH_M, 7, dice.scale(20, 250)):
        moving = dice.pick({**mixes.VEHICLES, vehicles.rider: 5})(dice)
        site.stand(moving, x, side * dice.uniform(1.2, half - 1), dice.gauss(0, 0.05))
    for x in dice.spots(*along, 3, 14):
        car = dice.pick(mixes.VEHICLES)(dice)
        site.stand(car, x, dice.uniform(*across(5, 14)), math.pi / 2, on=[ROAD, SIDEWALK])
    for x in dice.spots(-_REACH_M, _REACH_M, 2, dice.uniform(3, 12)):
        y = dice.uniform(*across(0.3, dice.choice([0.8, 4])))
        site.stand(structures.pole(dice), x, y, dice.heading(), on=[SIDEWALK, TERRAIN])
    avenue = dice.uniform(*across(0.6, 2.5))
    for x in dice.spots(-_REACH_M, _REACH_M, 6, dice.scale(2, 150)):
        tree = dice.pick({plants.tree: 4, plants.staked_tree: 1})(dice)
        site.stand(tree, x, avenue, dice.heading(), on=[SIDEWALK, TERRAIN])
    density = dice.uniform(*style.plants_per_100_m2)
    site.scatter(mixes.GREENERY, 12 * density, along, across(0.5, 14), on=[TERRAIN])
    border: Odds = {plants.weeds: 2, plants.bush: 1}
    site.scatter(border, 3 * density, (-25, 25), across(0.5, 7), on=[TERRAIN])
    far_plants: Odds = {plants.tree: 2, plants.bush: 1}
    site.scatter(far_plants, 8 * density, (-60, 60), across(14, 45), on=[TERRAIN])
    site.scatter({structures.shed: 1}, 2, along, across(7, 20))
    walkers = dice.uniform(*style.people) / 2
    site.scatter(mixes.PEOPLE, walkers, (-35, 35), across(-1.5, 6), on=[ROAD, SIDEWALK])
    pieces = dice.uniform(*style.furniture) / 2
    site.scatter(mixes.STREET_FURNITURE, pieces, (-35, 35), across(0.4, 7), on=[SIDEWALK, TERRAIN])
