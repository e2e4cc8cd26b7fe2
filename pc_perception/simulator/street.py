"""A procedural street along x, with its road's surface at z = 0."""

import math
from collections.abc import Callable, Iterator

from numpy.random import Generator

from pc_perception.simulator import objects
from pc_perception.simulator.objects import ROAD, SIDEWALK, TERRAIN, part, placed
from pc_perception.simulator.raycast import BOX, ELLIPSOID, Solid

_REACH_M = 70.0


def street(rng: Generator) -> tuple[list[Solid], float]:
    """The solids, and half the road's width. The lane about the origin is left free."""
    half = rng.uniform(2.8, 7.5)
    solids = [part(BOX, ROAD, rng.uniform(0.1, 0.3), (400, 400, 1), (0, 0, -1))]
    if rng.random() < 0.7:
        solids += [part(BOX, ROAD, 0.7, (4, 0.14, 0.002), (at, 0, 0)) for at in range(-60, 60, 9)]
    for yaw in (0.0, math.pi):
        # Each side is two stretches, and sometimes a side road runs between them.
        junction, gap = rng.uniform(-35, 35), rng.uniform(2.5, 5) * (rng.random() < 0.6)
        for start, end in ((-_REACH_M, junction - gap), (junction + gap, _REACH_M)):
            solids += placed(placed(_roadside(rng, start, end), 0, half, 0, 0), 0, 0, 0, yaw)
        for x in _spots(rng, -_REACH_M, _REACH_M, 6, rng.uniform(1, 30)):
            if abs(x) > 8 or half > 4.5:
                lane = half - 1.1 if abs(x) < 8 or rng.random() < 0.75 else 1.2
                car = placed(objects.vehicle(rng), x, lane, 0, rng.normal(0, 0.05))
                solids += placed(car, 0, 0, 0, yaw)
    for x in _spots(rng, 4, 40, 1, 15):
        walker = objects.person(rng) if rng.random() < 0.7 else objects.cycle(rng)
        solids += placed(walker, x * rng.choice([-1, 1]), rng.uniform(-2, 2), 0, rng.uniform(0, 7))
    return solids, half


def _spots(rng: Generator, start: float, end: float, least: float, mean: float) -> Iterator[float]:
    x = start + rng.exponential(mean)
    while x < end:
        yield x
        x += least + rng.exponential(mean)


def _roadside(rng: Generator, start: float, end: float) -> Iterator[Solid]:
    """From the kerb at y = 0 outwards: perhaps a verge, a sidewalk, then plots."""
    length, middle = end - start, (start + end) / 2
    kerb, grass, blades = rng.uniform(0.06, 0.18), rng.uniform(0.3, 0.55), rng.uniform(0.03, 0.12)
    verge = rng.uniform(1, 3) if rng.random() < 0.3 else 0.0
    edge = verge + (rng.uniform(1.5, 5) if rng.random() < 0.85 else 0.01)
    paving = (length, edge - verge, kerb + 1)
    yield part(BOX, SIDEWALK, rng.uniform(0.2, 0.4), paving, (middle, (verge + edge) / 2, -1))
    for near, far in ((0.0, verge), (edge, 100.0)):
        if far > near:
            lawn = (length, far - near, kerb + 1.05)
            yield part(BOX, TERRAIN, grass, lawn, (middle, (near + far) / 2, -1), depth_m=blades)

    def scatter(
        make: Callable[[Generator], Iterator[Solid]], mean_gap: float, near: float, far: float
    ) -> Iterator[Solid]:
        for x in _spots(rng, start + 1, end - 1, 1, mean_gap):
            yield from placed(make(rng), x, rng.uniform(near, far), kerb, rng.uniform(0, math.tau))

    yield from scatter(objects.pole, 12, 0.3, 1.0)
    yield from scatter(objects.person, rng.uniform(6, 30), verge, edge)
    yield from scatter(objects.cycle, 30, verge, edge)
    yield from scatter(objects.tree, rng.uniform(8, 80), 0.5, max(verge, 1.0))
    setback = 0.0 if rng.random() < 0.3 else rng.uniform(2, 18)
    if setback:
        yield from scatter(objects.tree, rng.uniform(4, 25), edge + 1, edge + setback + 8)
        yield from scatter(objects.bush, rng.uniform(3, 20), edge + 1, edge + setback)
        for x in _spots(rng, start + 8, end - 8, 5, 15):
            mound = (rng.uniform(8, 16), 2 * setback, rng.uniform(0.4, 2.4))
            at = (x, edge + setback, kerb - 0.6 * mound[2])
            yield part(ELLIPSOID, TERRAIN, grass, mound, at, depth_m=blades)
    while (plot := min(rng.uniform(10, 30), end - start)) > 6:
        if rng.random() < 0.75:
            house = objects.building(rng, plot - rng.uniform(0, 5) * bool(setback))
            yield from placed(house, start + plot / 2, edge + setback * rng.uniform(1, 1.3), 0, 0)
        if setback and rng.random() < 0.6:
            yield from placed(
                objects.boundary(rng, plot - 2), start + plot / 2, edge + 0.3, kerb, 0
            )
        start += plot
