"""Things of the class `object` that are met indoors and out: low ones, and people's look-alikes."""

import math

from pc_perception.classes import OBJECT
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids, Surface
from pc_perception.simulator.things import plants

_LOADED_SHARE = 0.5
_STACKED_SHARE = 0.3


def material(dice: Dice, lumps_m: float = 0.0) -> Surface:
    """Of any brightness."""
    return Surface(OBJECT, dice.scale(0.04, 0.8), lumps_m=lumps_m)


def legs(thing: Solids, surface: Surface, length: float, width: float, height: float) -> None:
    """Add four legs at the corners of a rectangle."""
    for x in (-length / 2, length / 2):
        for y in (-width / 2, width / 2):
            thing.box(surface, (0.04, 0.04, height), (x, y, 0))


def box(dice: Dice) -> Solids:
    """A parcel or a crate, or a stack of them."""
    thing = Solids()
    top = 0.0
    for _ in range(dice.randint(2, 4) if dice.chance(_STACKED_SHARE) else 1):
        size = (dice.uniform(0.25, 0.9), dice.uniform(0.2, 0.6), dice.scale(0.13, 0.6))
        thing.box(material(dice), size, (dice.around(0.06), 0, top), yaw=dice.around(0.3))
        top += size[2]
    return thing


def parcel(dice: Dice) -> Solids:
    """One low box."""
    thing = Solids()
    size = (dice.uniform(0.3, 0.6), dice.uniform(0.3, 0.5), dice.uniform(0.14, 0.3))
    thing.box(material(dice), size)
    return thing


def bare_pallet(dice: Dice) -> Solids:
    """14.5 cm high."""
    thing = Solids()
    wood = Surface(OBJECT, dice.uniform(0.25, 0.6))
    width = dice.choice([0.8, 1.0])
    thing.box(wood._replace(gaps=0.1), (1.2, width, 0.04), (0, 0, 0.105))
    for y in (0.06 - width / 2, 0, width / 2 - 0.06):
        thing.box(wood, (1.2, 0.12, 0.11), (0, y, 0))
    return thing


def pallet(dice: Dice) -> Solids:
    """Bare or loaded."""
    thing = bare_pallet(dice)
    if dice.chance(_LOADED_SHARE):
        load = (dice.uniform(0.7, 1.2), dice.uniform(0.7, 1), dice.uniform(0.2, 1.7))
        thing.box(material(dice, 0.01), load, (0, 0, 0.145), rounding=dice.uniform(0, 0.3))
    return thing


def tyre(dice: Dice) -> Solids:
    """Lying flat."""
    thing = Solids()
    rubber = Surface(OBJECT, dice.uniform(0.03, 0.15))
    radius = dice.uniform(0.2, 0.36)
    height = dice.uniform(0.16, 0.28)
    for piece in range(10):
        angle = math.tau * piece / 10
        at = (radius * math.cos(angle), radius * math.sin(angle), 0)
        thing.box(rubber, (0.15, 0.9 * radius, height), at, yaw=angle, rounding=0.3)
    return thing


def dog(dice: Dice) -> Solids:
    """Standing, of any breed's size."""
    thing = Solids()
    fur = material(dice, 0.008)
    back = dice.uniform(0.25, 0.65)
    trunk = 0.42 * back
    front = (0.5 * back, 0.0, back - trunk / 2)
    rear = (-0.5 * back, 0.0, back - trunk / 2)
    head = (0.85 * back, 0.0, back * dice.uniform(0.8, 1.25))
    thing.rod(fur, rear, front, trunk, rounded=True)
    thing.rod(fur, front, head, 0.6 * trunk, rounded=True)
    thing.rod(fur, head, (head[0] + 0.25 * back, 0, head[2] - 0.03), 0.55 * trunk, rounded=True)
    thing.rod(fur, rear, (-back, 0, back * dice.uniform(0.5, 1.3)), 0.04)
    for x, _, z in (front, rear):
        for y in (-trunk / 3, trunk / 3):
            thing.rod(fur, (x, y, z), (x + dice.around(0.2 * back), y, 0), 0.27 * trunk)
    return thing


def litter_bin(dice: Dice) -> Solids:
    """A wheelie bin, a drum or a bin on a post."""
    thing = Solids()
    plastic = material(dice)
    width = dice.uniform(0.35, 0.7)
    height = dice.uniform(0.6, 1.2)
    match dice.pick({"wheelie": 3, "drum": 3, "on a post": 1}):
        case "wheelie":
            thing.box(plastic, (1.15 * width, width, height), rounding=0.25)
            thing.box(plastic, (1.3 * width, 1.1 * width, 0.09), (0, 0, height - 0.05))
        case "drum":
            thing.cylinder(plastic, (width, width, height))
            thing.ellipsoid(plastic, (width, width, dice.uniform(0.05, 0.4)), (0, 0, height - 0.1))
        case _:
            thing.cylinder(plastic, (0.07, 0.07, height + 0.2))
            thing.box(plastic, (0.32, 0.38, 0.55), (0.19, 0, height - 0.45), rounding=0.45)
    return thing


def cone(dice: Dice) -> Solids:
    """A traffic cone."""
    thing = Solids()
    plastic = Surface(OBJECT, dice.uniform(0.4, 1))
    height = dice.uniform(0.4, 1.0)
    thing.box(plastic, (0.5 * height, 0.5 * height, 0.04))
    for tier in range(1, 6):
        width = 0.07 * height * (6.3 - tier)
        thing.cylinder(plastic, (width, width, height * tier / 5))
    return thing


def cabinet(dice: Dice) -> Solids:
    """A cupboard, a switch box or a machine."""
    thing = Solids()
    size = (dice.uniform(0.3, 0.8), dice.scale(0.35, 1.8), dice.uniform(0.6, 2.1))
    thing.box(material(dice), size, rounding=dice.uniform(0, 0.25))
    return thing


def hydrant(dice: Dice) -> Solids:
    """A hydrant, a meter or a letter box: a head on a stem."""
    thing = Solids()
    metal = material(dice)
    girth = dice.uniform(0.08, 0.25)
    height = dice.uniform(0.5, 1.3)
    thing.cylinder(metal, (girth, girth, height))
    head = (dice.uniform(0.2, 0.4), dice.uniform(0.25, 0.5), dice.uniform(0.15, 0.55))
    thing.box(metal, head, (0, 0, height - 0.15), rounding=dice.uniform(0, 0.7))
    return thing


def board(dice: Dice) -> Solids:
    """An A-board, or a board on a stand."""
    thing = Solids()
    face = material(dice)
    width = dice.uniform(0.45, 1.3)
    height = dice.uniform(0.7, 1.2)
    if dice.chance(0.5):
        for side in (-1, 1):
            thing.box(face, (0.03, width, height), (side * 0.13 * height, 0, 0), pitch=-side / 4)
    else:
        stand = dice.uniform(0.2, 0.9)
        legs(thing, face, 0.04, width * dice.random(), stand)
        thing.box(face, (0.04, width, height), (0, 0, stand), pitch=dice.around(0.15))
    return thing


def trolley(dice: Dice) -> Solids:
    """A cart, a shopping trolley or a cage on wheels."""
    thing = Solids()
    wire = material(dice)._replace(gaps=dice.uniform(0, 0.7))
    length, width, height = dice.uniform(0.6, 1.2), dice.uniform(0.45, 0.8), dice.uniform(0.8, 1.7)
    legs(thing, wire, length, width, height)
    thing.box(wire, (length, width, 0.04), (0, 0, 0.15))
    thing.box(wire, (length, width, height * dice.uniform(0.1, 0.55)), (0, 0, 0.42 * height))
    return thing


def luggage(dice: Dice) -> Solids:
    """A suitcase or a sack."""
    thing = Solids()
    size = (dice.uniform(0.2, 0.55), dice.uniform(0.35, 0.6), dice.uniform(0.3, 0.8))
    thing.box(material(dice, 0.01), size, rounding=dice.uniform(0.3, 0.8))
    return thing


def rock(dice: Dice) -> Solids:
    """A boulder or a block."""
    thing = Solids()
    size = (dice.scale(0.4, 1.4), dice.scale(0.4, 1.0), dice.scale(0.35, 1.0))
    at = (0, 0, -size[2] / 4)
    thing.box(material(dice, 0.03), size, at, pitch=dice.around(0.3), rounding=dice.uniform(0.3, 1))
    return thing


def beam(dice: Dice) -> Solids:
    """A log, a pipe or a sleeper, lying on the ground."""
    thing = Solids()
    half = dice.uniform(0.4, 2)
    girth = dice.uniform(0.12, 0.35)
    if dice.chance(0.5):
        thing.rod(material(dice), (-half, 0, girth / 2), (half, 0, girth / 2), girth)
    else:
        thing.box(material(dice), (2 * half, girth * dice.uniform(1, 2), girth))
    return thing


def potted_plant(dice: Dice, label: int = OBJECT) -> Solids:
    """Indoors the whole of it is an object. `label` is that of its leaves."""
    thing = Solids()
    pot = dice.uniform(0.3, 0.7)
    thing.cylinder(material(dice), (pot, pot, pot))
    width = dice.uniform(0.4, 1.1)
    foliage = plants.leaves(dice, 0.15)._replace(label=label)
    plants.clumps(dice, thing, foliage, (width, width, dice.uniform(0.4, 1.6)), 0.9 * pot)
    return thing


def junk(dice: Dice) -> Solids:
    """A heap or a machine of no particular shape."""
    thing = Solids()
    reach = dice.scale(0.3, 1.3)
    for _ in range(dice.randint(3, 9)):
        size = (reach * dice.scale(0.1, 1.5), reach * dice.scale(0.2, 1.5), reach * dice.random())
        at = (dice.around(reach / 2), dice.around(reach / 2), dice.triangular(0, reach, 0))
        pitch = dice.choice([0, 0, dice.around(1)])
        rounding = dice.choice([0, 0, 0.4, 0.7])
        thing.box(material(dice), size, at, pitch=pitch, yaw=dice.around(0.4), rounding=rounding)
    thing.box(material(dice), (0.6 * reach, 0.6 * reach, 0.5 * reach))
    return thing
