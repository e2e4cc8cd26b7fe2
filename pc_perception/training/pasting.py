"""Cuts objects of rare classes out of scans, and stands them on the ground of others."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from pc_perception.arrays import Array
from pc_perception.classes import GROUND
from pc_perception.training.points import Points
from pc_perception.training.sources import Corpus

_LINK_M = 0.45
_MIN_POINTS = 15
_MAX_WIDTH_M = 3.0
_MAX_HOVER_M = 0.7
_SCANS_PER_SOURCE = 120


@dataclass(frozen=True)
class _Object:
    points: Points  # about its foot on the ground, as seen along +x
    range_m: float


def _turn(xyz: Array, angle: float) -> Array:
    cos, sin = np.cos(angle), np.sin(angle)
    return xyz @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], np.float32)


class ObjectBank:
    """Objects by class and source, so that a source rich in them does not crowd out the others."""

    def __init__(self, corpus: Corpus, names: tuple[str, ...]) -> None:
        classes = corpus.classes
        self._ground = classes.class_set(GROUND)
        self._shelves: list[list[list[_Object]]] = []
        lenders = [k for k, source in enumerate(corpus.sources) if source.lends_objects]
        found: dict[tuple[int, int], list[_Object]] = {}
        for source in lenders if names else []:
            for frame in corpus.survey(source, _SCANS_PER_SOURCE):
                points = corpus.scan(source, frame).points
                for label in set(classes.ids(names)):
                    found.setdefault((label, source), []).extend(self._cut(points, label))
        for label in classes.ids(names):
            if shelves := [found[label, source] for source in lenders if found[label, source]]:
                self._shelves.append(shelves)

    def _cut(self, points: Points, label: int) -> list[_Object]:
        members = points.where(points.class_sets == 1 << label)
        if not _MIN_POINTS <= len(members) <= 20_000:
            return []
        pairs = KDTree(members.xyz * [1, 1, 0.5]).query_pairs(_LINK_M, output_type="ndarray")
        links = coo_matrix((np.ones(len(pairs), bool), pairs.T), (len(members), len(members)))
        count, component = connected_components(links, directed=False)
        ground, objects = points.xyz[points.among(self._ground)], []
        for index in range(count):
            one = members.where(component == index)
            if len(one) < _MIN_POINTS or np.ptp(one.xyz[:, :2], axis=0).max() > _MAX_WIDTH_M:
                continue
            (x, y), bottom = one.xyz[:, :2].mean(axis=0), one.xyz[:, 2].min()
            around = ground[(np.abs(ground[:, 0] - x) < 1.5) & (np.abs(ground[:, 1] - y) < 1.5), 2]
            floor = min(np.median(around), bottom + 0.05) if len(around) else bottom - 0.05
            if bottom - floor < _MAX_HOVER_M and one.xyz[:, 2].max() - floor > 0.7:
                xyz = _turn(one.xyz - np.array([x, y, floor], np.float32), -np.arctan2(y, x))
                objects.append(_Object(replace(one, xyz=xyz), float(np.hypot(x, y))))
        return objects

    def paste(self, points: Points, count: int, rng: Generator) -> Points:
        """Add objects at about their own range or beyond, thinned to match, casting shadows."""
        ground = points.xyz[points.among(self._ground)]
        if not (self._shelves and len(ground) and count):
            return points
        ground_range = np.hypot(ground[:, 0], ground[:, 1])
        x, y, z = points.xyz.T
        hidden, pasted = np.zeros(len(points), bool), []
        for _ in range(count):
            shelves = self._shelves[rng.integers(len(self._shelves))]
            sizes = np.sqrt([len(shelf) for shelf in shelves])
            shelf = shelves[rng.choice(len(shelves), p=sizes / sizes.sum())]
            chosen = shelf[rng.integers(len(shelf))]
            ratio = ground_range / max(chosen.range_m, 1.0)
            spots = np.flatnonzero((ratio > 0.6) & (ratio < 2.0))
            if not len(spots):
                continue
            spot = rng.choice(spots, p=ratio[spots] ** 2 / np.sum(ratio[spots] ** 2))
            foot, one = ground[spot], chosen.points
            if (
                (np.abs(x - foot[0]) < 0.4) & (np.abs(y - foot[1]) < 0.4) & (z > foot[2] + 0.3)
            ).any():
                continue
            one = one.where(rng.random(len(one)) < ratio[spot] ** -2)
            size = rng.uniform(0.9, 1.1, 3) * [1, rng.choice([-1, 1]), 1]
            xyz, bearing = one.xyz * size.astype(np.float32), np.arctan2(foot[1], foot[0])
            if len(one):
                hidden |= _shadow(_turn(points.xyz, -bearing), xyz, ground_range[spot], foot[2])
                pasted.append(replace(one, xyz=_turn(xyz, bearing + rng.normal(0, 0.3)) + foot))
        return Points.join([points.where(~hidden), *pasted])


def _shadow(scene: Array, xyz: Array, range_m: float, floor: float) -> Array:
    """Which points, seen along +x, lie behind an object's core."""
    scale = range_m / np.maximum(scene[:, 0], 1e-3)
    across, up = scene[:, 1] * scale, scene[:, 2] * scale - floor
    return (scale < 1) & (np.abs(across) < 1.2 * xyz[:, 1].std()) & (up < xyz[:, 2].max())
