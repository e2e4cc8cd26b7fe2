"""Indoors: from rooms to warehouses and garages. Walls and ceilings are building."""

import math

from pc_perception.classes import BUILDING, FLOOR, OBJECT
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.places import ground
from pc_perception.simulator.places.grounds import park_cars
from pc_perception.simulator.site import Site, Span
from pc_perception.simulator.solids import Solids, Surface
from pc_perception.simulator.things import Odds, clutter, furniture, mixes, structures

_WALL_M = 0.16
_DOOR_HEIGHT_M = 2.05
_WALL_PIECES = {"plain": 6, "door": 1.5, "opening": 1.5, "window": 2, "pier": 1, "fitting": 2}
_BEAMS_SHARE = 0.45
_DUCTS_SHARE = 0.4
_LAMPS_SHARE = 0.5
_BY_A_WALL_SHARE = 0.3
_BY_A_WALL_M = 1.3


class _Shell:
    """A floor and a ceiling about the origin, to which walls are added."""

    def __init__(self, dice: Dice, half_x: float, half_y: float, height: float) -> None:
        self.site = Site(dice)
        self.x = (-half_x, half_x)
        self.y = (-half_y, half_y)
        self.area_m2 = 4 * half_x * half_y
        self.floor = Surface(FLOOR, dice.scale(0.04, 0.6), lumps_m=dice.uniform(0, 0.002))
        self._dice = dice
        self._height = height
        self._plaster = structures.masonry(dice)
        self._walls: list[tuple[Span, Span]] = []
        beyond = dice.uniform(1.5, 6)
        x = (-half_x - beyond, half_x + beyond)
        y = (-half_y - beyond, half_y + beyond)
        self.site.fixed.slab(self.floor, x, y, 0)
        self._ceiling(2 * x[1], 2 * y[1])
        for bounds in ((self.x, self.y), (x, y)):
            (left, right), (near, far) = bounds
            corners = [(left, near), (right, near), (right, far), (left, far)]
            for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
                self.wall(start, end)
        del self._walls[4:]  # nothing is stood against those that only show through the doors

    def _ceiling(self, length: float, width: float) -> None:
        dice, fixed, height = self._dice, self.site.fixed, self._height
        surface = structures.masonry(dice)
        fixed.box(surface, (length, width, 0.3), (0, 0, height))
        spare = height - 2.1
        if dice.chance(_BEAMS_SHARE):
            drop = min(dice.uniform(0.15, 0.8), spare)
            for x, _ in dice.stretches(-length / 2, length / 2, *[dice.uniform(1.2, 6)] * 2):
                fixed.box(surface, (0.3, width, drop), (x, 0, height - drop))
        if dice.chance(_DUCTS_SHARE):
            for y in dice.spots(-width / 2, width / 2, 0.3, 2.5):
                z = height - dice.uniform(0.1, min(spare, 1.2))
                girth = dice.scale(0.05, 0.55)
                fixed.rod(structures.masonry(dice), (-length / 2, y, z), (length / 2, y, z), girth)
        if dice.chance(_LAMPS_SHARE):
            for _ in range(min(int(length * width / 12), 60)):
                z = height - dice.uniform(0.1, min(spare, 1))
                at = (dice.around(length / 2), dice.around(width / 2), z)
                fixed.box(surface, (dice.uniform(0.3, 1.5), 0.3, 0.1), at)

    def wall(self, start: Span, end: Span) -> None:
        """Add a wall, with doors, windows and fittings."""
        dice = self._dice
        wall = Solids()
        surface = dice.choice([self._plaster, structures.masonry(dice)])
        odds = {kind: share * dice.random() for kind, share in _WALL_PIECES.items()}
        for near, far in dice.stretches(0, math.dist(start, end), 0.9, 3):
            self._wall_piece(wall, surface, dice.pick(odds), (near + far) / 2, far - near)
        self.site.fixed.put(wall, (*start, 0), math.atan2(end[1] - start[1], end[0] - start[0]))
        self._walls.append((start, end))

    def _wall_piece(self, wall: Solids, surface: Surface, kind: str, x: float, run: float) -> None:
        dice, height = self._dice, self._height
        if kind in ("door", "opening", "window"):
            wall.box(surface, (run, _WALL_M, height - _DOOR_HEIGHT_M), (x, 0, _DOOR_HEIGHT_M))
            wall.box(surface, (0.1, _WALL_M, height), (x - run / 2, 0, 0))
        else:
            wall.box(surface, (run, _WALL_M, height), (x, 0, 0))
        match kind:
            case "door":
                swing = dice.choice([0, 0, dice.around(1.6)])
                leaf = run if swing == 0 else 0.9
                at = (x - run / 2 + leaf / 2 * math.cos(swing), leaf / 2 * math.sin(swing), 0)
                wall.box(structures.masonry(dice), (leaf, 0.04, _DOOR_HEIGHT_M), at, yaw=swing)
            case "window":
                wall.box(surface, (run, _WALL_M + 0.1, dice.choice([0.1, 0.9])), (x, 0, 0))
                glass = Surface(BUILDING, 0.05, gaps=dice.uniform(0.3, 1))
                wall.box(glass, (run, 0.02, height), (x, 0, 0))
            case "pier":
                wall.box(surface, (dice.uniform(0.3, run), dice.uniform(0.3, 1), height), (x, 0, 0))
            case "fitting":
                size = (dice.uniform(0.3, run), dice.uniform(0.22, 0.7), dice.uniform(0.3, 0.9))
                label = OBJECT if size[1] > 0.4 else BUILDING
                wall.box(structures.masonry(dice, label), size, (x, 0, dice.uniform(0.15, 1.6)))

    def divide(self, x: Span, y: Span, largest_m: float) -> None:
        """Add walls until no room is longer than that."""
        long_in_x = x[1] - x[0] > y[1] - y[0]
        low, high = x if long_in_x else y
        if high - low < largest_m:
            return
        cut = low + (high - low) * self._dice.uniform(0.3, 0.7)
        if long_in_x:
            self.wall((cut, y[0]), (cut, y[1]))
        else:
            self.wall((x[0], cut), (x[1], cut))
        for part in ((low, cut), (cut, high)):
            self.divide(*((part, y) if long_in_x else (x, part)), largest_m)

    def alcoves(self, count: int) -> None:
        """Add short walls that stand free, each with a corner."""
        dice = self._dice
        for _ in range(count):
            x, y = dice.uniform(*self.x), dice.uniform(*self.y)
            self.wall((x, y), (x + dice.choice([-1, 1]) * dice.scale(0.4, 4), y))
            self.wall((x, y), (x, y + dice.choice([-1, 1]) * dice.scale(0.4, 4)))

    def columns(self, apart_m: float) -> None:
        """Add a grid of columns."""
        dice, fixed = self._dice, self.site.fixed
        girth = dice.uniform(0.25, 0.9)
        size = (girth, girth * dice.choice([1, 1, 1.8]), self._height)
        shape = dice.choice([fixed.box, fixed.box, fixed.cylinder])
        for _, x in dice.stretches(*self.x, apart_m, apart_m):
            for _, y in dice.stretches(*self.y, apart_m, apart_m):
                shape(self._plaster, size, (x, y, 0))

    def levels(self) -> None:
        """Add stairs, a ramp to a raised level, or a railing."""
        dice = self._dice
        match dice.pick({"stairs": 2, "terrace": 2, "railing": 1}):
            case "stairs":
                part = structures.steps(dice, self._plaster, dice.uniform(1, 3), 16)
            case "terrace":
                part = ground.terrace(dice, self.floor)
            case _:
                part = structures.fence(dice, dice.uniform(2, 8), OBJECT)
        at = (dice.uniform(*self.x), dice.uniform(*self.y), 0)
        self.site.fixed.put(part, at, dice.randrange(4) * math.pi / 2)

    def line_walls(self, odds: Odds, mean_gap_m: float) -> None:
        """Stand things with their backs to the walls."""
        dice = self._dice
        for index, (start, end) in enumerate(self._walls):
            along = math.atan2(end[1] - start[1], end[0] - start[0])
            for spot in dice.spots(0.5, math.dist(start, end), 0.6, mean_gap_m):
                thing = dice.pick(odds)(dice)
                facing = along + math.pi / 2 * (1 if index < 4 else dice.choice([-1, 1]))
                out = _WALL_M / 2 + dice.uniform(0.01, 0.15) - thing.bounds()[0][0]
                x = start[0] + spot * math.cos(along) + out * math.cos(facing)
                y = start[1] + spot * math.sin(along) + out * math.sin(facing)
                self.site.stand(thing, x, y, facing)

    def stand_robot(self) -> None:
        """Anywhere within the walls, and often beside one."""
        near, far = self.y
        if self._dice.chance(_BY_A_WALL_SHARE):
            far = near + _BY_A_WALL_M
        self.site.stand_robot(self.x, (near, far))

    def scatter(self, odds: Odds, count: float) -> None:
        """Try to stand about that many things within the walls."""
        self.site.scatter(odds, count, self.x, self.y)


def _ceiling_height(dice: Dice, sensor_height_m: float, highest_m: float) -> float:
    return max(dice.triangular(2.3, highest_m, 2.6), sensor_height_m + 0.9)


def rooms(dice: Dice, sensor_height_m: float) -> Site:
    """An office, a flat or a laboratory."""
    height = _ceiling_height(dice, sensor_height_m, 4.5)
    shell = _Shell(dice, dice.uniform(2.5, 11), dice.uniform(2, 7), height)
    shell.divide(shell.x, shell.y, dice.uniform(5, 25))
    shell.stand_robot()
    shell.line_walls(mixes.WALL_FURNITURE, dice.scale(0.3, 3))
    shell.site.surround_robot(mixes.LOOSE_FURNITURE, dice.randint(0, 8), 0.8, 2.5)
    shell.scatter(mixes.PEOPLE, dice.uniform(0, 4))
    shell.scatter(mixes.LOOSE_FURNITURE, min(shell.area_m2 * dice.scale(0.05, 0.6), 70))
    return shell.site


def workshop(dice: Dice, sensor_height_m: float) -> Site:
    """Cramped, with people, corners and machines within arm's reach."""
    height = _ceiling_height(dice, sensor_height_m, 7)
    shell = _Shell(dice, dice.uniform(2.5, 9), dice.uniform(1.8, 5), height)
    shell.alcoves(dice.randint(1, 2 + int(shell.area_m2 / 15)))
    shell.stand_robot()
    shell.site.surround_robot(mixes.CLOSE_PEOPLE, dice.randint(1, 4), 0.6, 2.5)
    shell.site.surround_robot(mixes.WORKSHOP, dice.randint(2, 14), 0.7, 4)
    shell.line_walls(mixes.WALL_FURNITURE, dice.scale(0.5, 6))
    shell.scatter(mixes.WORKSHOP, shell.area_m2 * dice.scale(0.03, 0.3))
    return shell.site


def corridor(dice: Dice, sensor_height_m: float) -> Site:
    """Long and narrow, with doors into rooms."""
    height = _ceiling_height(dice, sensor_height_m, 3.6)
    shell = _Shell(dice, dice.uniform(6, 25), dice.uniform(0.7, 2.2), height)
    shell.stand_robot()
    shell.line_walls(mixes.WALL_FURNITURE, dice.scale(2, 30))
    shell.scatter(mixes.PEOPLE, dice.uniform(0, 6))
    return shell.site


def lobby(dice: Dice, sensor_height_m: float) -> Site:
    """A hall with columns, stairs and seats."""
    height = _ceiling_height(dice, sensor_height_m, 9)
    shell = _Shell(dice, dice.uniform(6, 22), dice.uniform(4, 14), height)
    shell.divide(shell.x, shell.y, dice.uniform(14, 50))
    shell.columns(dice.uniform(4, 12))
    for _ in range(dice.randint(0, 3)):
        shell.levels()
    shell.stand_robot()
    shell.line_walls(mixes.WALL_FURNITURE, dice.scale(1.5, 12))
    shell.scatter(mixes.LOOSE_FURNITURE, min(shell.area_m2 * dice.scale(0.008, 0.15), 70))
    shell.scatter(mixes.PEOPLE, dice.scale(1, 25))
    return shell.site


def warehouse(dice: Dice, sensor_height_m: float) -> Site:
    """Aisles of racks, and stock on the floor."""
    height = max(dice.uniform(4, 10), sensor_height_m + 1)
    shell = _Shell(dice, dice.uniform(8, 22), dice.uniform(6, 14), height)
    shell.columns(dice.uniform(7, 14))
    shell.stand_robot()
    bays = [furniture.rack(dice, min(height - 1.8, dice.uniform(2, 6))) for _ in range(8)]
    aisle = dice.uniform(2.8, 6)
    racked = (shell.y[0] + 1, dice.uniform(-3, shell.y[1]))
    for x, _ in dice.stretches(shell.x[0] + 0.8, shell.x[1], aisle, aisle):
        for start, _ in dice.stretches(*racked, 2.8, 2.8):
            shell.site.stand(dice.choice(bays), x, start + 1.4, dice.choice([0, math.pi]))
    shell.line_walls(mixes.WALL_FURNITURE, 5)
    shell.scatter(mixes.STOCK, dice.uniform(10, 60))
    shell.scatter(mixes.PEOPLE, dice.uniform(0, 8))
    return shell.site


def garage(dice: Dice, sensor_height_m: float) -> Site:
    """Parked cars under a low ceiling."""
    height = _ceiling_height(dice, sensor_height_m, 3.6)
    shell = _Shell(dice, dice.uniform(8, 26), dice.choice([8.5, 13.5]), height)
    shell.columns(dice.uniform(5, 8))
    if dice.chance(0.5):
        shell.levels()
    shell.site.stand_robot(shell.x, (-2.5, 2.5))
    rows = [row for row in (-10.7, -5.6, 5.6, 10.7) if abs(row) < shell.y[1]]
    park_cars(shell.site, shell.x[1], rows, dice.uniform(0.15, 0.85))
    shell.scatter({clutter.cone: 1, **mixes.STOCK}, dice.uniform(0, 8))
    shell.scatter(mixes.PEOPLE, dice.uniform(0, 6))
    return shell.site
