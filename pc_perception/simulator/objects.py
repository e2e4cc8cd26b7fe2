"""The things that stand in a street, each a few solids about its own foot, facing along x."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from numpy.random import Generator

from pc_perception.classes import STREET
from pc_perception.simulator.raycast import BOX, CYLINDER, ELLIPSOID, Solid

ROAD, SIDEWALK, TERRAIN, BUILDING, FENCE, VEGETATION, POLE, VEHICLE, CYCLE, PERSON = range(
    len(STREET.names)
)


def part(
    shape: int,
    label: int,
    reflectance: float,
    size: tuple[float, float, float],
    at: tuple[float, float, float] = (0, 0, 0),
    gaps: float = 0.0,
    depth_m: float = 0.0,
) -> Solid:
    """A solid by its full size, with the middle of its underside `at` a place."""
    x, y, z = (side / 2 for side in size)
    return Solid(at[0], at[1], at[2] + z, x, y, z, 0, shape, label, reflectance, gaps, depth_m)


def placed(solids: Iterable[Solid], x: float, y: float, z: float, yaw: float) -> Iterator[Solid]:
    """The solids turned about z, then moved."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    for s in solids:
        turned_x, turned_y = cos * s.x - sin * s.y, sin * s.x + cos * s.y
        yield replace(s, x=x + turned_x, y=y + turned_y, z=z + s.z, yaw=s.yaw + yaw)


def vehicle(rng: Generator) -> Iterator[Solid]:
    """A car, a van or a lorry."""
    paint, draw, u = rng.uniform(0.02, 0.45), rng.random(), rng.uniform
    if draw < 0.8:
        length, width, waist, height = u(3.6, 4.9), u(1.6, 1.9), u(0.75, 1.0), u(1.4, 1.75)
        cabin, shift = length * u(0.45, 0.65), -length * u(0.03, 0.14)
        window = (cabin, width - 0.25, height - waist - 0.06)
        yield part(BOX, VEHICLE, 0.02, window, (shift, 0, waist), gaps=u(0.2, 0.7))
        yield part(
            BOX, VEHICLE, paint, (cabin - 0.3, width - 0.35, 0.06), (shift, 0, height - 0.06)
        )
        dome = (length * 0.95, width, 2 * (height - waist))
        yield part(ELLIPSOID, VEHICLE, paint, dome, (0, 0, 2 * waist - height - 0.1), gaps=0.3)
    else:
        large = draw > 0.93
        length, width, waist = (u(7, 11), 2.5, 1.3) if large else (u(4.8, 6), 2.0, 1.1)
        box = (length - 0.9, width - 0.05, u(1.6, 2.3) if large else u(0.8, 1.5))
        yield part(BOX, VEHICLE, paint, box, (-0.45, 0, waist))
    yield part(BOX, VEHICLE, paint, (length - 0.4, width, waist - 0.22), (0, 0, 0.22), 0.05, 0.02)
    yield part(CYLINDER, VEHICLE, paint, (length * 1.04, width * 1.02, waist - 0.4), (0, 0, 0.28))
    for x in (-0.3 * length, 0.3 * length):
        for y in (0.08 - width / 2, width / 2 - 0.08):
            yield part(ELLIPSOID, VEHICLE, 0.08, (0.68, 0.28, 0.68), (x, y, 0))


def person(rng: Generator, lift: float = 0.0) -> Iterator[Solid]:
    """Standing or walking; a rider is lifted onto the saddle."""
    tall, girth = rng.uniform(1.45, 1.95), rng.uniform(0.85, 1.25)
    stride, upper, lower = rng.uniform(0, 0.3), rng.uniform(0.1, 0.5), rng.uniform(0.05, 0.4)
    for side in (-1, 1):
        shin, thigh = (0.14, 0.13, 0.28 * tall), (0.22 * girth, 0.19 * girth, 0.3 * tall)
        yield part(CYLINDER, PERSON, lower, shin, (side * stride, side * 0.1, lift))
        hip = (side * stride / 2, side * 0.09, lift + 0.24 * tall)
        yield part(CYLINDER, PERSON, lower, thigh, hip)
        elbow = (-side * stride / 2, side * 0.25 * girth, lift + 0.43 * tall)
        yield part(ELLIPSOID, PERSON, upper, (0.14, 0.12, 0.4 * tall), elbow)
    chest = (0.33 * girth, 0.47 * girth, 0.45 * tall)
    yield part(ELLIPSOID, PERSON, upper, chest, (0, 0, lift + 0.43 * tall))
    yield part(ELLIPSOID, PERSON, 0.25, (0.21, 0.18, 0.26), (0.02, 0, lift + tall - 0.26))
    if rng.random() < 0.3:
        yield part(ELLIPSOID, PERSON, lower, (0.25, 0.33, 0.5), (-0.2, 0, lift + 0.52 * tall))


def cycle(rng: Generator) -> Iterator[Solid]:
    """A bicycle or a motorcycle, sometimes ridden."""
    paint = rng.uniform(0.05, 0.4)
    thick, gaps = (0.4, 0.1) if rng.random() < 0.35 else (0.1, 0.55)
    for x in (-0.55, 0.55):
        yield part(ELLIPSOID, CYCLE, 0.1, (0.7, thick / 2, 0.7), (x, 0, 0), gaps)
    yield part(ELLIPSOID, CYCLE, paint, (1.4, thick, 0.65), (0, 0, 0.3), gaps)
    yield part(BOX, CYCLE, paint, (0.08, 0.6, 0.1), (0.42, 0, 0.97))
    yield part(BOX, CYCLE, paint, (0.3, 0.18, 0.1), (-0.25, 0, 0.87))
    if rng.random() < 0.25:
        yield from person(rng, lift=0.1)


def pole(rng: Generator) -> Iterator[Solid]:
    """A street lamp, a sign or a bollard."""
    paint, draw = rng.uniform(0.15, 0.5), rng.random()
    if draw < 0.45:
        width, height = rng.uniform(0.12, 0.3), rng.uniform(4, 9)
        yield part(BOX, POLE, paint, (0.15, 1.6, 0.12), (0, 0.7, height))
    elif draw < 0.85:
        width, height, plate = rng.uniform(0.06, 0.11), rng.uniform(2.2, 3.3), rng.uniform(0.4, 0.9)
        yield part(BOX, POLE, 0.95, (0.03, plate, plate), (0.06, 0, height - plate))
    else:
        width, height = rng.uniform(0.08, 0.14), rng.uniform(0.8, 1.2)
    yield part(CYLINDER, POLE, paint, (width, width, height))


def bush(rng: Generator, size: float | None = None, lift: float = 0.0) -> Iterator[Solid]:
    """Clumps of leaves."""
    size, leaves = size or rng.uniform(0.7, 2.5), rng.uniform(0.25, 0.55)
    for _ in range(5):
        x, y, z = rng.normal(0, size / 5, 3)
        wide, deep, high = rng.uniform(0.5, 1.0, 3) * size
        at = (x, y, lift + z - size / 6)
        yield part(ELLIPSOID, VEGETATION, leaves, (wide, deep, high), at, 0.1, size * 0.12)


def tree(rng: Generator) -> Iterator[Solid]:
    """A trunk and a crown."""
    width, height, crown = rng.uniform(0.18, 0.7), rng.uniform(2, 4.5), rng.uniform(2.5, 7)
    yield part(CYLINDER, VEGETATION, 0.3, (width, width, height + crown / 3), depth_m=0.02)
    yield from bush(rng, crown, lift=height)


def boundary(rng: Generator, length: float) -> Iterator[Solid]:
    """A hedge, a wall or a fence."""
    height, paint, draw = rng.uniform(0.7, 2.0), rng.uniform(0.15, 0.5), rng.random()
    if draw < 0.35:
        yield part(BOX, VEGETATION, 0.4, (length, rng.uniform(0.7, 1.4), height), depth_m=0.15)
    else:
        gaps = rng.uniform(0.2, 0.75) if draw < 0.75 else 0
        yield part(BOX, FENCE, paint, (length, 0.05 if gaps else 0.2, height), gaps=gaps)
        for k in range(int(length / 2.5) + 1):
            yield part(BOX, FENCE, paint, (0.1, 0.12, height + 0.08), (2.5 * k - length / 2, 0, 0))


def building(rng: Generator, length: float) -> Iterator[Solid]:
    """Its front is at y = 0: piers and bands before recessed windows."""
    depth, floors, paint = rng.uniform(7, 14), int(rng.integers(1, 6)), rng.uniform(0.15, 0.6)
    height, recess = 3.0 * floors + 0.9, rng.uniform(0.05, 0.3)
    yield part(BOX, BUILDING, paint * 0.5, (length, depth, height), (0, depth / 2 + recess, 0))
    for floor in range(floors + 1):
        yield part(BOX, BUILDING, paint, (length, 0.4, 1.3), (0, 0.2, 3.0 * floor - 0.4))
    bays, pier = max(int(length / rng.uniform(2.5, 5)), 1), rng.uniform(0.6, 2.2)
    for bay in range(bays + 1):
        x = (bay / bays - 0.5) * (length - pier)
        yield part(BOX, BUILDING, paint, (pier, 0.4, height), (x, 0.2, 0))
