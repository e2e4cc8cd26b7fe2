"""Finds one cloud's people, vehicles, cycles and other things in the way."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pc_perception.arrays import Array, kernel, starts_of
from pc_perception.classes import GROUND_NAMES, THINGS, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.pipeline.anchor import Anchor
from pc_perception.pipeline.boxes import fit_boxes, one_side_of_pair, owners_of_pieces
from pc_perception.pipeline.clustering import IGNORED, STANDING, cluster


class _Kind(NamedTuple):
    reach: int  # the widest gap within one, in 20 cm columns
    least_m: float  # its length or its height is at least this
    most_m: tuple[float, float, float]
    least_confidence: float


_KINDS = {
    "person": _Kind(2, 0.45, (2.4, 1.5, 2.5), 0.58),
    "vehicle": _Kind(2, 0.8, (25.0, 4.5, 5.0), 0.4),
    "cycle": _Kind(2, 0.5, (10.0, 3.0, 2.2), 0.35),
    "object": _Kind(1, 0.1, (np.inf, np.inf, np.inf), 0.0),
}
_REACHES, _LEAST_M, _MOST_M, _LEAST_CONFIDENCE = map(
    np.array, zip(*map(_KINDS.get, THINGS), strict=True)
)
PERSON_KIND = THINGS.index("person")
_VEHICLE_KIND = THINGS.index("vehicle")
_OTHER_KIND = THINGS.index("object")
_LEAST_POINTS = 5


@dataclass(frozen=True)
class Detections:
    """One row for each thing, in the anchor's frame. A kind is a place in `THINGS`."""

    kinds: Array
    evidence: Array  # (n, kinds) the mean confidence with which its points are of each kind
    centres: Array
    centroids: Array
    sizes: Array
    yaws: Array
    outlines: Array  # as from `fit_boxes`
    rows: Array  # of the things' points, thing by thing
    starts: Array

    def __len__(self) -> int:
        return len(self.kinds)

    def rows_of(self, chosen: Array) -> Array:
        """The rows of the points of those things for which an (n,) mask holds."""
        return self.rows[np.repeat(chosen, np.diff(self.starts))]


def detect(
    points: Array, labels: Array, confidence: Array, classes: Classes, anchor: Anchor
) -> Detections:
    """A thing of no believable size for its class, or of too little confidence, is an object."""
    kinds = _looked_up(_kinds_of_labels(classes), labels)
    rows, groups, xyz = cluster(
        points, kinds, confidence, anchor.from_encoded, _REACHES, PERSON_KIND, anchor.viewpoint
    )
    kinds = kinds[rows]
    confidence = confidence[rows]
    # NumPy sorts small integers by radix.
    order = np.argsort(groups.astype(np.min_scalar_type(groups.max(initial=0))), kind="stable")
    counts = np.bincount(groups)
    spans = pairwise(starts_of(counts[counts > 0]).tolist())
    parts = [order[start:end] for start, end in spans if end - start >= _LEAST_POINTS]
    is_person = _evidence(parts, kinds, confidence).argmax(axis=1) == PERSON_KIND
    people = [one for k in np.flatnonzero(is_person) for one in _each_person(parts[k], xyz)]
    parts = people + _mended([parts[k] for k in np.flatnonzero(~is_person)], kinds, xyz)

    order = np.concatenate([order[:0], *parts])
    counts = np.array([len(part) for part in parts], np.int64)
    starts = starts_of(counts)
    evidence = _evidence(parts, kinds, confidence)
    xyz = xyz.take(order, axis=0)
    centres, sizes, yaws, outlines = fit_boxes(xyz, starts)
    centroids = np.add.reduceat(xyz, starts[:-1]) / counts[:, None]
    kind = evidence.argmax(axis=1)
    is_believable = (
        (sizes.max(axis=1) >= _LEAST_M[kind])
        & (sizes <= _MOST_M[kind]).all(axis=1)
        & (evidence.max(axis=1) >= _LEAST_CONFIDENCE[kind])
    )
    kind = np.where(is_believable, kind, _OTHER_KIND)
    return Detections(
        kind, evidence, centres, centroids, sizes, yaws, outlines, rows[order], starts
    )


@kernel
def _looked_up(table: Array, labels: Array) -> Array:
    """NumPy would first widen every label."""
    entries = np.empty(len(labels), table.dtype)
    for row in range(len(labels)):
        entries[row] = table[labels[row]]
    return entries


def _kinds_of_labels(classes: Classes) -> Array:
    kinds = np.full(INVALID_LABEL + 1, STANDING, np.int8)
    kinds[[*classes.ids(classes.known(GROUND_NAMES)), INVALID_LABEL]] = IGNORED
    for name in classes.known(THINGS):
        kinds[classes.names.index(name)] = THINGS.index(name)
    return kinds


def _evidence(parts: list[Array], kinds: Array, confidence: Array) -> Array:
    counts = np.array([len(part) for part in parts], np.int64)
    order = np.concatenate([counts[:0], *parts])
    return _mean_votes(order, starts_of(counts), kinds, confidence)


@kernel
def _mean_votes(order: Array, starts: Array, kinds: Array, confidence: Array) -> Array:
    means = np.zeros((len(starts) - 1, len(THINGS)))
    for part in range(len(means)):
        for row in order[starts[part] : starts[part + 1]]:
            if kinds[row] >= 0:
                means[part, kinds[row]] += confidence[row]
        for kind in range(len(THINGS)):
            means[part, kind] /= starts[part + 1] - starts[part]
    return means


def _each_person(part: Array, xyz: Array) -> list[Array]:
    side = one_side_of_pair(xyz[part])
    if not side.any() or side.all():
        return [part]
    return _each_person(part[side], xyz) + _each_person(part[~side], xyz)


def _mended(parts: list[Array], kinds: Array, xyz: Array) -> list[Array]:
    """Glass and dark paint break a car up. Join each small piece to a car that has room for it."""
    if len(parts) < 2:
        return parts
    parts = sorted(parts, key=len, reverse=True)
    counts = np.array([len(part) for part in parts])
    order = np.concatenate(parts)
    starts = starts_of(counts)
    is_vehicle = np.add.reduceat(kinds[order] == _VEHICLE_KIND, starts[:-1], dtype=int) > counts / 2
    is_object = np.add.reduceat(kinds[order] == _OTHER_KIND, starts[:-1], dtype=int) > counts / 2
    owners = owners_of_pieces(xyz.take(order, axis=0), starts, is_vehicle, ~is_object)
    groups: dict[int, list[Array]] = {}
    for owner, part in zip(owners.tolist(), parts, strict=True):
        groups.setdefault(owner, []).append(part)
    return [np.concatenate(group) for group in groups.values()]
