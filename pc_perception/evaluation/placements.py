"""Simulated people and low obstacles, ray-cast onto the paving of real scans."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import GROUND, PAVING, Classes
from pc_perception.evaluation.truth import TrueScan
from pc_perception.files.class_map import among
from pc_perception.segmenter import Segmenter
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.insertion import brightness, free_spot, insert
from pc_perception.simulator.solids import Solids
from pc_perception.simulator.things import Maker, clutter, people

KINDS: dict[str, Maker] = {
    "walking person": people.walking,
    "child": people.child,
    "crouching person": people.crouching,
    "lying person": people.lying,
    "box": clutter.parcel,
    "pallet": clutter.bare_pallet,
    "tyre": clutter.tyre,
}
_RANGE_M = (4.0, 12.0)
_ROOM_M = 1.1
_ROUNDS_PER_SCAN = 10
_LEAST_POINTS = 8
# Things are kept this far apart in bearing, so that none hides or touches another.
_APART = math.radians(28)
# A cloud whose origin is nearer the ground than this is not in its sensor's frame.
_LEAST_SENSOR_HEIGHT_M = 0.3


@dataclass(frozen=True)
class Placement:
    """One thing in a scan: the rows that hit it, and their heights above its foot."""

    kind: str
    rows: Array
    height_m: Array


def with_placements(scan: TrueScan, classes: Classes, dice: Dice) -> tuple[TrueScan, list[Placement]]:
    """The scan with one thing of each kind for which there is room. Their points are unlabelled."""
    xyz = scan.xyz.copy()
    changed = TrueScan(xyz, scan.intensity.copy(), scan.class_sets.copy())
    rows = np.flatnonzero(among(scan.class_sets, classes.class_set(PAVING)))
    if not len(rows) or np.median(xyz[rows, 2]) > -_LEAST_SENSOR_HEIGHT_M:
        return changed, []
    levels = np.sort(scan.intensity)
    placements = []
    for kind in dice.sample(list(KINDS), len(KINDS)):
        if (spot := free_spot(xyz, rows, _RANGE_M, _ROOM_M, dice)) is None:
            continue
        thing = Solids()
        thing.put(KINDS[kind](dice), spot, dice.heading())
        hit = insert(xyz, thing, dice)
        if len(hit.rows) < _LEAST_POINTS:
            continue
        xyz[hit.rows] = hit.xyz
        changed.intensity[hit.rows] = levels[(brightness(hit.reflectance) * len(levels)).astype(int)]
        changed.class_sets[hit.rows] = 0
        placements.append(Placement(kind, hit.rows, hit.xyz[:, 2] - spot[2]))
        bearing = np.arctan2(xyz[rows, 1], xyz[rows, 0]) - math.atan2(spot[1], spot[0])
        rows = rows[np.cos(bearing) < math.cos(_APART)]
    return changed, placements


def placed_scans(
    scans: Iterable[TrueScan], classes: Classes
) -> Iterator[tuple[TrueScan, list[Placement]]]:
    """Several rounds of placements in each scan that has room for any."""
    dice = Dice(0)
    for scan in scans:
        for _ in range(_ROUNDS_PER_SCAN):
            changed, placements = with_placements(scan, classes, dice)
            if placements:
                yield changed, placements


def score_placements(segmenter: Segmenter, scans: Iterable[TrueScan]) -> dict[str, dict[str, float]]:
    """For each kind, its placements and the percent of them that are mostly person or ground."""
    classes = segmenter.classes
    wanted = {"person": classes.known(["person"]), "ground": classes.known(GROUND)}
    found: dict[str, list[list[bool]]] = {kind: [] for kind in KINDS}
    for scan, placements in placed_scans(scans, classes):
        labels = segmenter.segment(scan.xyz, scan.intensity).labels
        for placement in placements:
            own = labels[placement.rows]
            shares = [np.isin(own, classes.ids(names)).mean() for names in wanted.values()]
            found[placement.kind].append([share > 0.5 for share in shares])
    return {
        kind: {"placements": len(rows)} | dict(zip(wanted, 100 * np.mean(rows, 0), strict=True))
        for kind, rows in found.items()
        if rows
    }
