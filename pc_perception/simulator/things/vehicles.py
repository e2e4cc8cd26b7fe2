"""Cars, vans, lorries and two-wheelers."""

from dataclasses import replace

from pc_perception.classes import CYCLE, PERSON, VEHICLE
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.solids import Solids, Surface, rotation
from pc_perception.simulator.things import people

_TYRE_REFLECTANCE = 0.06
_LAMP = Surface(VEHICLE, 0.95)
_SEAT = Surface(VEHICLE, 0.08)
_BUS_SHARE = 0.35
_TOP_CASE_SHARE = 0.3
_WINDSCREEN_SHARE = 0.3


def _paint(dice: Dice, label: int = VEHICLE) -> Surface:
    return Surface(label, dice.scale(0.012, 0.45), lumps_m=0.008)


def _wheel(thing: Solids, tyre: Surface, x: float, y: float, size: float, width: float) -> None:
    thing.rod(tyre, (x, y - width / 2, size / 2), (x, y + width / 2, size / 2), size)


def _running_gear(vehicle: Solids, length: float, width: float, wheel: float) -> None:
    """Wheels, lamps and number plates."""
    for end in (-1, 1):
        vehicle.box(_LAMP, (0.04, 0.5, 0.11), (end * (length / 2 - 0.01), 0, 0.45))
        for side in (-1, 1):
            tyre = Surface(VEHICLE, _TYRE_REFLECTANCE)
            _wheel(vehicle, tyre, end * 0.3 * length, side * (width / 2 - 0.11), wheel, 0.22)
            at = (end * (length / 2 - 0.25), side * (width / 2 - 0.3), 0.7)
            vehicle.ellipsoid(_LAMP, (0.3, 0.35, 0.18), at)


def car(dice: Dice) -> Solids:
    """A saloon, a hatchback or an estate, with seats that show through its glass."""
    vehicle = Solids()
    paint = _paint(dice)
    glass = Surface(VEHICLE, 0.015, gaps=dice.uniform(0.3, 0.85))
    length = dice.uniform(3.5, 5.0)
    width = dice.uniform(1.6, 1.95)
    height = dice.triangular(1.35, 1.9, 1.45)
    waist = height * dice.uniform(0.58, 0.66)
    sill = dice.uniform(0.16, 0.28)
    vehicle.box(paint, (length, width, waist - sill), (0, 0, sill), rounding=dice.uniform(0.4, 0.6))

    front = length * dice.uniform(0.02, 0.14)
    back = -length * dice.uniform(0.2, 0.42)
    roof = (front - back + 0.3, width - 0.4, 0.16)
    vehicle.box(paint, roof, ((front + back) / 2, 0, height - 0.16), rounding=0.6)
    screen_foot = front + dice.uniform(0.55, 0.9)
    rear_foot = max(back - 0.7, 0.12 - length / 2)
    cabin = (screen_foot - rear_foot, width - 0.1, 2 * (height - waist))
    at = ((screen_foot + rear_foot) / 2, 0, 2 * waist - height - 0.03)
    vehicle.box(glass, cabin, at, rounding=0.78)
    middle = (front + back) / 2
    for side in (-1, 1):
        for foot, top in ((screen_foot, front), (middle, middle), (rear_foot, back)):
            low = (foot, side * (width / 2 - 0.12), waist - 0.1)
            vehicle.rod(paint, low, (top, side * (width / 2 - 0.27), height - 0.08), 0.13)
        vehicle.ellipsoid(paint, (0.12, 0.24, 0.14), (screen_foot - 0.3, side * width / 2, waist))
        vehicle.ellipsoid(_SEAT, (0.25, 0.5, 0.9), (middle + 0.15, side * 0.38, height - 1.1))
    _running_gear(vehicle, length, width, dice.uniform(0.58, 0.74))
    return vehicle


def van(dice: Dice) -> Solids:
    """A tall box behind a short nose."""
    vehicle = Solids()
    paint = _paint(dice)
    length = dice.uniform(4.4, 6.4)
    width = dice.uniform(1.8, 2.05)
    height = dice.uniform(1.8, 2.7)
    vehicle.box(paint, (length, width, 0.95), (0, 0, 0.25), rounding=0.35)
    vehicle.box(paint, (length - 1.6, width, height - 0.5), (-0.8, 0, 0.5), rounding=0.3)
    cab = (1.9, width - 0.1, height - 0.6)
    glass = Surface(VEHICLE, 0.02, gaps=dice.uniform(0.2, 0.6))
    vehicle.box(glass, cab, (length / 2 - 1.5, 0, 0.5), rounding=0.6)
    _running_gear(vehicle, length, width, 0.72)
    return vehicle


def lorry(dice: Dice) -> Solids:
    """A lorry or a bus."""
    vehicle = Solids()
    paint = _paint(dice)
    length = dice.uniform(6, 12)
    width = dice.uniform(2.2, 2.55)
    if dice.chance(_BUS_SHARE):
        vehicle.box(paint, (length, width, 1.1), (0, 0, 0.3), rounding=0.15)
        vehicle.box(Surface(VEHICLE, 0.02, gaps=0.5), (length - 0.1, width, 1.1), (0, 0, 1.4))
        vehicle.box(paint, (length, width, 0.6), (0, 0, 2.5), rounding=0.3)
    else:
        vehicle.box(_SEAT, (length - 0.3, width - 0.7, 0.6), (0, 0, 0.45))
        vehicle.box(paint, (1.9, width - 0.1, 2.2), (length / 2 - 0.95, 0, 0.45), rounding=0.35)
        vehicle.box(_paint(dice), (length - 2.1, width, dice.uniform(0.6, 2.7)), (-1.05, 0, 1.05))
    _running_gear(vehicle, length, width, 1.0)
    return vehicle


def bicycle(dice: Dice) -> Solids:
    """A frame of tubes on spoked wheels."""
    cycle = Solids()
    tube = Surface(CYCLE, dice.uniform(0.08, 0.6))
    spokes = Surface(CYCLE, 0.15, gaps=dice.uniform(0.6, 0.85))
    for x in (-0.53, 0.53):
        _wheel(cycle, spokes, x, 0, 0.7, 0.05)
    crank, saddle, stem = (-0.08, 0.0, 0.3), (-0.24, 0.0, 0.95), (0.36, 0.0, 1.0)
    rear, front = (-0.53, 0.0, 0.35), (0.53, 0.0, 0.35)
    for start, end in (
        (crank, saddle),
        (crank, stem),
        (saddle, stem),
        (rear, crank),
        (rear, saddle),
        (front, stem),
        ((0.34, -0.3, 1.03), (0.34, 0.3, 1.03)),
    ):
        cycle.rod(tube, start, end, 0.055)
    cycle.ellipsoid(tube, (0.28, 0.17, 0.1), (-0.25, 0, 0.93))
    if dice.chance(_TOP_CASE_SHARE):
        cycle.box(tube._replace(gaps=0.3), (0.35, 0.3, 0.25), (dice.choice([-0.6, 0.6]), 0, 0.72))
    return cycle


def motorcycle(dice: Dice) -> Solids:
    """A motorcycle with its tank, or a scooter with its leg shield."""
    cycle = Solids()
    paint = _paint(dice, CYCLE)
    dark = Surface(CYCLE, dice.uniform(0.03, 0.25), lumps_m=0.015)
    is_scooter = dice.chance(0.5)
    axle = dice.uniform(0.6, 0.75)
    wheel = dice.uniform(0.42, 0.52) if is_scooter else dice.uniform(0.58, 0.68)
    seat = dice.uniform(0.72, 0.86)
    bars = dice.uniform(0.98, 1.15)
    for x in (-axle, axle):
        _wheel(cycle, dark._replace(gaps=0.15), x, 0, wheel, 0.13)
        cycle.ellipsoid(paint, (0.55, 0.17, 0.16), (x, 0, wheel - 0.06))
    cycle.box(dark, (0.8, 0.3, 0.16), (-0.38, 0, seat - 0.14), pitch=0.1, rounding=0.6)
    cycle.rod(dark, (axle, 0, wheel / 2), (axle - 0.3, 0, bars), 0.1, width=0.2)
    cycle.rod(dark, (axle - 0.33, -0.36, bars), (axle - 0.33, 0.36, bars), 0.05)
    cycle.ellipsoid(paint, (0.28, dice.uniform(0.22, 0.45), 0.28), (axle - 0.17, 0, bars - 0.22))
    cycle.rod(dark, (-0.1, -0.2, 0.28), (-axle - 0.2, -0.2, 0.42), 0.11)
    if is_scooter:
        cycle.box(paint, (1.0, 0.42, 0.42), (-0.45, 0, seat - 0.5), rounding=0.7)
        cycle.box(paint, (0.28, 0.48, 0.72), (axle - 0.2, 0, 0.24), pitch=-0.25, rounding=0.65)
        cycle.box(dark, (0.6, 0.4, 0.1), (0.15, 0, 0.2))
    else:
        cycle.ellipsoid(paint, (0.62, 0.38, 0.32), (0.17, 0, seat - 0.17))
        cycle.box(dark._replace(depth_m=0.05), (0.75, 0.38, 0.45), (0, 0, 0.2), rounding=0.5)
        cycle.box(paint, (0.7, 0.26, 0.2), (-axle + 0.05, 0, seat - 0.2), pitch=0.25, rounding=0.6)
    for side in (-1, 1):
        mirror = (axle - 0.33, side * 0.33, bars + 0.2)
        cycle.rod(dark, (axle - 0.3, side * 0.2, bars), mirror, 0.025)
        cycle.ellipsoid(dark, (0.05, 0.15, 0.1), mirror)
    if dice.chance(_TOP_CASE_SHARE):
        cycle.box(paint, (0.42, 0.45, 0.32), (-axle - 0.2, 0, seat + 0.02), rounding=0.6)
    if dice.chance(_WINDSCREEN_SHARE):
        screen = dark._replace(gaps=0.4)
        cycle.box(screen, (0.05, 0.42, 0.42), (axle - 0.22, 0, bars), pitch=-0.35, rounding=0.6)
    return cycle


def kick_scooter(dice: Dice) -> Solids:
    """A deck and a stem."""
    cycle = Solids()
    metal = Surface(CYCLE, dice.uniform(0.05, 0.5))
    cycle.box(metal, (0.8, 0.17, 0.1), (-0.05, 0, 0.07))
    cycle.rod(metal, (0.45, 0, 0.1), (0.28, 0, 1.15), 0.06)
    cycle.rod(metal, (0.28, -0.25, 1.15), (0.28, 0.25, 1.15), 0.045)
    for x in (-0.45, 0.45):
        _wheel(cycle, metal, x, 0, 0.24, 0.06)
    return cycle


def parked_cycle(dice: Dice) -> Solids:
    """Any two-wheeler, leaning on its stand."""
    upright = dice.pick({bicycle: 4, motorcycle: 5, kick_scooter: 1})(dice)
    along_y = rotation(yaw=1.571)
    cycle = Solids()
    cycle.put_turned(upright, along_y.T @ rotation(pitch=dice.around(0.2)) @ along_y)
    return cycle


def cycle_rank(dice: Dice) -> Solids:
    """Two-wheelers parked side by side."""
    rank = Solids()
    count = dice.randint(2, 5)
    apart = dice.uniform(0.6, 1.1)
    for place in range(count):
        at = (dice.around(0.2), apart * (place - (count - 1) / 2), 0)
        rank.put(parked_cycle(dice), at, dice.around(0.2))
    return rank


def rider(dice: Dice) -> Solids:
    """A person on a two-wheeler. As in the public data sets, the two are one person."""
    thing = dice.choice([bicycle, bicycle, motorcycle])(dice)
    thing.table["label"] = PERSON
    legs = (people.Limb(1.2, -0.3, 0.2), people.Limb(0.6, -0.1, 0.2))
    pose = replace(people.seated_pose(dice), lean=dice.uniform(0.15, 0.8), legs=legs)
    thing.put(people.body(dice, pose, people.adult_height(dice)), (-0.25, 0, 0.98))
    return thing
