"""Simulated people and low obstacles, ray-cast onto the paving of real scans."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import GROUND, PAVING, Classes
from pc_perception.evaluation.truth import TrueScan
from pc_perception.files.class_map import among
from pc_perception.pipeline import Pipeline
from pc_perception.segmenter import BaseSegmenter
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
_FILTER = "obstacles"
_PAVING_RANGE_M = 15.0
_HIGH_M = 0.08
# A thing has vanished if the filter leaves fewer of its high points.
_LEAST_KEPT = 3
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


def with_placements(
    scan: TrueScan, classes: Classes, dice: Dice
) -> tuple[TrueScan, list[Placement]]:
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
        changed.intensity[hit.rows] = levels[
            (brightness(hit.reflectance) * len(levels)).astype(int)
        ]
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


def score_placements(segmenter: BaseSegmenter, scans: Iterable[TrueScan]) -> dict[str, object]:
    """The summary's entries: what becomes of each kind of thing, and of the paving near them."""
    classes = segmenter.classes
    pipeline = Pipeline(segmenter, mount_rpy_deg=(0, 0, 0), units="m")
    if _FILTER not in pipeline.filters:
        return {}
    outcomes: dict[str, list[_Outcome]] = {kind: [] for kind in KINDS}
    paving_kept = []
    for scan, placements in placed_scans(scans, classes):
        frame = pipeline.process(scan.xyz, scan.intensity)
        kept = frame.kept(_FILTER)
        for placement in placements:
            outcomes[placement.kind].append(_outcome(placement, frame.labels, kept, classes))
        is_near = np.hypot(scan.xyz[:, 0], scan.xyz[:, 1]) < _PAVING_RANGE_M
        paving = kept[is_near & among(scan.class_sets, classes.class_set(PAVING))]
        paving_kept.append((paving.sum(), len(paving)))
    if not paving_kept:
        return {}
    stayed, total = np.sum(paving_kept, axis=0)
    return {
        "placements": {kind: _totals(found) for kind, found in outcomes.items() if found},
        "paving_in_obstacles": float(100 * stayed / max(total, 1)),
    }


@dataclass(frozen=True)
class _Outcome:
    """A thing is called what most of its points are. Its high points are those above 8 cm."""

    is_person: bool
    is_ground: bool
    high_points: int
    high_points_kept: int


def _outcome(placement: Placement, labels: Array, kept: Array, classes: Classes) -> _Outcome:
    def is_called(names: Iterable[str]) -> bool:
        return bool(np.isin(labels[placement.rows], classes.ids(classes.known(names))).mean() > 0.5)

    high = placement.rows[placement.height_m > _HIGH_M]
    return _Outcome(is_called(["person"]), is_called(GROUND), len(high), int(kept[high].sum()))


def _totals(outcomes: list[_Outcome]) -> dict[str, float]:
    """Counts of placements, and percentages."""
    high_points = max(sum(one.high_points for one in outcomes), 1)
    return {
        "placements": len(outcomes),
        "person": 100 * sum(one.is_person for one in outcomes) / len(outcomes),
        "ground": 100 * sum(one.is_ground for one in outcomes) / len(outcomes),
        "vanished": sum(one.high_points_kept < _LEAST_KEPT <= one.high_points for one in outcomes),
        "points_kept": 100 * sum(one.high_points_kept for one in outcomes) / high_points,
    }
