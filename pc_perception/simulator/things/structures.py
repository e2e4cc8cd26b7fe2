"""Buildings, fences, poles and steps."""

import math

from pc_perception.classes import BUILDING, FENCE, OBJECT, POLE
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids, Surface

_STOREY_M = 3.0
_SIGN = Surface(POLE, 0.98)
_PITCHED_ROOF_SHARE = 0.6
_TWO_POSTS_SHARE = 0.12
_PLINTH_SHARE = 0.4
_SHOP_FRONT_SHARE = 0.3
_PARTS_OF_FACADE = {"balcony": 2, "bay": 2, "pipe": 2, "canopy": 1, "porch": 1}


def masonry(dice: Dice, label: int = BUILDING) -> Surface:
    """Plaster, brick or concrete."""
    return Surface(label, dice.uniform(0.15, 0.7), lumps_m=dice.scale(0.001, 0.015))


def _facade(dice: Dice, wall: Surface, length: float, storeys: int) -> Solids:
    """Piers and bands before recessed windows, facing -y from y = 0."""
    facade = Solids()
    height = _STOREY_M * storeys + 0.8
    sill = 0.2 if dice.chance(_SHOP_FRONT_SHARE) else dice.uniform(0.8, 1.8)
    band = dice.uniform(1.0, 1.8)
    facade.box(wall, (length, 0.3, sill + 1), (0, 0.15, -1))
    for storey in range(1, storeys + 1):
        facade.box(wall, (length, 0.3, band), (0, 0.15, _STOREY_M * storey + 0.8 - band))
    bays = max(int(length / dice.uniform(2, 5)), 1)
    pier = length / bays * dice.uniform(0.15, 0.75)
    proud = dice.choice([0.0, 0.0, 0.15])
    for bay in range(bays + 1):
        x = (bay / bays - 0.5) * (length - pier)
        facade.box(wall, (pier, 0.3, height), (x, 0.15 - proud, 0))
    glass = Surface(BUILDING, dice.scale(0.02, 0.4), gaps=dice.uniform(0, 0.85))
    facade.box(glass, (length - 0.2, 0.02, height), (0, dice.uniform(0.08, 0.28), 0))
    for x in dice.spots(1 - length / 2, length / 2 - 1, 2, 6):
        out = dice.uniform(0.5, 1.4)
        match dice.pick(_PARTS_OF_FACADE):
            case "balcony":
                for storey in range(1, storeys):
                    facade.box(wall, (2.8, out, 1.1), (x, -out / 2, _STOREY_M * storey - 0.2))
            case "bay":
                facade.box(wall, (dice.uniform(1, 4), out, height), (x, -out / 2, 0))
            case "pipe":
                facade.cylinder(wall, (0.12, 0.12, height), (x, -0.1, 0))
            case "canopy":
                facade.box(wall, (3, 2 * out, 0.15), (x, -out, dice.uniform(2.3, 3.2)))
            case "porch":
                facade.put(steps(dice, wall, 1.6, dice.randint(2, 5)), (x, -1.4, 0), math.pi / 2)
    return facade


def building(dice: Dice, length: float, most_storeys: int) -> Solids:
    """Its front is at y = 0, and its rooms show through the windows."""
    house = Solids()
    wall = masonry(dice)
    depth = dice.uniform(7, 14)
    storeys = dice.randint(1, most_storeys)
    height = _STOREY_M * storeys + 0.8
    house.put(_facade(dice, wall, length, storeys))
    for side in (-1, 1):
        gable = _facade(dice, wall, depth, storeys)
        house.put(gable, (side * length / 2, depth / 2, 0), side * math.pi / 2)
    inside = Surface(BUILDING, dice.uniform(0.02, 0.3))
    room = min(dice.uniform(0.35, 3), length / 3)
    house.box(inside, (length - 2 * room, depth - room, height), (0, (depth + room) / 2, 0))
    house.box(inside, (length - 0.1, depth - 0.1, 1.4), (0, depth / 2, -1))
    house.box(wall, (length + 0.5, depth + 0.7, 0.2), (0, depth / 2, height))
    if most_storeys <= 3 and dice.chance(_PITCHED_ROOF_SHARE):
        tiles = Surface(BUILDING, dice.uniform(0.1, 0.4), lumps_m=0.01)
        pitch = dice.uniform(0.4, 0.85)
        rise = depth / 2 * math.tan(pitch)
        for side in (-1, 1):
            size = (depth / 2 / math.cos(pitch) + 0.5, length + 0.5, 0.2)
            at = (0, depth / 2 + side * depth / 4, height + rise / 2)
            house.box(tiles, size, at, pitch=side * pitch, yaw=math.pi / 2)
    return house


def shed(dice: Dice) -> Solids:
    """A garage or a kiosk."""
    hut = Solids()
    wall = masonry(dice)
    length, width, height = dice.uniform(3, 7), dice.uniform(2.6, 6), dice.uniform(2.3, 3.2)
    hut.box(wall, (length, width, height))
    hut.box(wall, (length + 0.4, width + 0.4, 0.2), (0, 0, height))
    return hut


def steps(dice: Dice, surface: Surface, width: float, count: int) -> Solids:
    """Rising along x from x = 0."""
    flight = Solids()
    rise = dice.uniform(0.14, 0.19)
    tread = dice.uniform(0.26, 0.36)
    for step in range(count):
        run = tread * (count - step)
        flight.box(surface, (run, width, rise), (tread * step + run / 2, 0, rise * step))
    return flight


def fence(dice: Dice, length: float, label: int = FENCE) -> Solids:
    """Along x: pickets, mesh, boards, rails or a low wall."""
    thing = Solids()
    paint = Surface(label, dice.uniform(0.12, 0.55))
    kind = dice.pick({"pickets": 3, "mesh": 2, "boards": 2, "rails": 1.5, "wall": 1.5})
    height = dice.uniform(0.8, 2.0)
    if kind == "wall":
        thing.box(masonry(dice, label), (length, dice.uniform(0.15, 0.4), height - 0.4))
        return thing
    if kind == "rails":
        height = dice.uniform(0.7, 1.15)
        for level in dice.choice([(1.0,), (0.5, 1.0), (0.3, 0.65, 1.0)]):
            beam = dice.choice([0.05, 0.1, 0.28])
            thing.box(paint, (length, 0.06, beam), (0, 0, level * height - beam))
    else:
        gaps = {"pickets": dice.uniform(0.3, 0.6), "mesh": dice.uniform(0.6, 0.88), "boards": 0.02}
        thing.box(paint._replace(gaps=gaps[kind]), (length, 0.03, height))
        thing.box(paint, (length, 0.05, 0.05), (0, 0, height - 0.1))
        if dice.chance(_PLINTH_SHARE):
            thing.box(masonry(dice, label), (length, 0.25, dice.uniform(0.2, 0.6)))
    posts = max(int(length / dice.uniform(1.8, 3)), 1)
    girth = dice.choice([0.06, 0.1, 0.1, 0.3])
    for post in range(posts + 1):
        thing.box(paint, (girth, girth, height + 0.05), ((post / posts - 0.5) * length, 0, 0))
    return thing


def pole(dice: Dice) -> Solids:
    """A street lamp, a sign, a traffic light or a mast."""
    thing = Solids()
    paint = Surface(POLE, dice.uniform(0.04, 0.5))
    kind = dice.pick({"lamp": 4, "sign": 5, "signal": 1, "mast": 1})
    girth = dice.uniform(0.06, 0.15) if kind == "sign" else dice.uniform(0.1, 0.26)
    height = dice.triangular(1.2, 3.8, 2.8) if kind in ("sign", "signal") else dice.uniform(3.5, 9)
    thing.rod(paint, (0, 0, -0.1), (dice.gauss(0, 0.04), dice.gauss(0, 0.04), height), girth)
    if kind == "sign" and dice.chance(_TWO_POSTS_SHARE):
        apart = dice.uniform(0.5, 1.6)
        thing.cylinder(paint, (girth, girth, height), (0, apart, 0))
        thing.box(_SIGN, (0.03, apart + 0.3, 0.4 * height), (girth / 2, apart / 2, 0.6 * height))
        return thing
    if kind == "lamp":
        arm = dice.uniform(0.3, 2)
        thing.box(paint, (0.25, arm, 0.15), (0, arm / 2 - 0.15, height))
    if kind == "signal":
        thing.box(paint, (0.3, 0.3, 0.95), (0.2, 0, height - 0.95))
    top = min(height, 3.4)
    for _ in range(dice.randint(1, 2) if kind == "sign" else dice.choice([0, 0, 1])):
        plate = (0.03, dice.uniform(0.35, 1.0), dice.uniform(0.3, 0.85))
        top = max(top - plate[2] - 0.03, 0.5)
        face = dice.choice([_SIGN, _SIGN, paint])
        thing.box(face, plate, (girth / 2, 0, top), rounding=dice.choice([0, 0.9]))
    return thing


def bollard(dice: Dice) -> Solids:
    """A thin post is a pole, and a stout one an object."""
    thing = Solids()
    girth = dice.scale(0.07, 0.3)
    paint = Surface(POLE if girth < 0.16 else OBJECT, dice.uniform(0.1, 0.8))
    thing.cylinder(paint, (girth, girth, dice.uniform(0.6, 1.25)))
    return thing
