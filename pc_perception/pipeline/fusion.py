"""Steadies labels with the votes that earlier scans have left in the voxels of the world."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.classes import GROUND_NAMES, THINGS, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.pipeline.anchor import Affine, Anchor, anchored
from pc_perception.pipeline.hashing import EMPTY, cell_key, first_slot

_PER_M = 1 / 0.3
# A new voxel takes the slot of the oldest among a few, so the table never grows.
_SLOTS = 1 << 18
_PROBES = 6
_DECAY = 0.93
_FORGOTTEN_AFTER_SCANS = 40
_OWN_WEIGHT = 1.1
_SURE = 0.85
# With good poses, points that the network is sure of seldom contradict their voxel's past.
_MOST_CONTRADICTED_SHARE = 0.04
_KEY, _SCAN, _TOUCH = range(3)


def _changes(classes: Classes) -> Array:
    """(C, C) bool: which label may become which.

    No newcomer is hidden: nothing that stands becomes paving, and a person becomes only a pole,
    plant or wall that stands in that very voxel. Nothing leaves a trail: no point becomes a person,
    and no ground becomes a thing.
    """
    count = len(classes.names)
    is_ground, is_thing, is_person, is_plant, is_terrain = (
        np.isin(np.arange(count), classes.ids(classes.known(names)))
        for names in (GROUND_NAMES, THINGS, ["person"], ["vegetation"], ["terrain"])
    )
    allowed = np.where(is_ground[:, None], ~is_thing, ~is_ground) | np.outer(is_plant, is_terrain)
    return allowed & ~is_person & ~np.outer(is_person, is_thing)


class Fusion:
    """The votes of one input, in a bounded table. It takes memory only once there are poses."""

    def __init__(self, classes: Classes) -> None:
        self._changes = _changes(classes)
        self._table: tuple[Array, Array] | None = None
        self._scan = 0
        self._frame_id = ""

    def fuse(
        self, points: Array, labels: Array, confidence: Array, anchor: Anchor
    ) -> tuple[Array, Array]:
        """New labels and confidence. A scan that does not fit its past keeps its own."""
        if self._table is None:
            votes = np.zeros((_SLOTS, self._changes.shape[1]), np.float32)
            self._table = (np.full((_SLOTS, 3), EMPTY, np.int64), votes)
        self._scan += 1 if anchor.frame_id == self._frame_id else _FORGOTTEN_AFTER_SCANS
        self._frame_id = anchor.frame_id
        slots, votes = self._table
        owner, touched, past, now = _gather(
            slots, votes, self._scan, points, labels, confidence, anchor.from_encoded
        )
        fused, sureness, contradicted = _decide(owner, past, labels, confidence, self._changes)
        if contradicted > _MOST_CONTRADICTED_SHARE:
            self._scan += _FORGOTTEN_AFTER_SCANS
            past[:] = 0
            fused, sureness = labels, confidence
        _store(slots, votes, self._scan, touched, past, now)
        return fused, sureness


@kernel
def _claim(slots: Array, key: int, scan: int) -> int:
    """The key's slot, or the oldest that it may take, or -1 if this scan has taken them all."""
    first = first_slot(key, _SLOTS)
    oldest = first
    for probe in range(_PROBES):
        slot = (first + probe) & (_SLOTS - 1)
        if slots[slot, _KEY] == key:
            return slot
        if slots[slot, _SCAN] < slots[oldest, _SCAN]:
            oldest = slot
        if slots[slot, _KEY] == EMPTY:  # never used, so the key lies no further on
            oldest = slot
            break
    if slots[oldest, _SCAN] == scan:
        return -1
    slots[oldest, _KEY] = key
    slots[oldest, _SCAN] = -_FORGOTTEN_AFTER_SCANS
    return oldest


@kernel
def _gather(
    slots: Array,
    votes: Array,
    scan: int,
    points: Array,
    labels: Array,
    confidence: Array,
    affine: Affine,
) -> tuple[Array, Array, Array, Array]:
    """Each point's voxel. Each voxel's slot, its past votes, and this scan's sums and count."""
    classes = votes.shape[1]
    room = min(len(points), _SLOTS)
    owner = np.full(len(points), -1, np.int32)
    touched = np.empty(room, np.int64)
    past = np.empty((room, classes), np.float32)
    now = np.empty((room, classes + 1), np.float32)
    count = 0
    last_key = voxel = -1
    for row in range(len(points)):
        if labels[row] == INVALID_LABEL:
            continue
        x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
        key = cell_key(math.floor(x * _PER_M), math.floor(y * _PER_M), math.floor(z * _PER_M))
        if key != last_key:
            last_key = key
            slot = _claim(slots, key, scan)
            if slot >= 0 and slots[slot, _SCAN] != scan:
                is_remembered = scan - slots[slot, _SCAN] < _FORGOTTEN_AFTER_SCANS
                for label in range(classes):
                    past[count, label] = votes[slot, label] * np.float32(_DECAY * is_remembered)
                    now[count, label] = 0
                now[count, classes] = 0
                slots[slot, _SCAN] = scan
                slots[slot, _TOUCH] = count
                touched[count] = slot
                count += 1
            voxel = slots[slot, _TOUCH] if slot >= 0 else -1
        if voxel >= 0:
            owner[row] = voxel
            now[voxel, labels[row]] += confidence[row]
            now[voxel, classes] += 1
    return owner, touched[:count], past[:count], now[:count]


@kernel
def _decide(
    owner: Array, past: Array, labels: Array, confidence: Array, changes: Array
) -> tuple[Array, Array, float]:
    """The fused labels and confidence, and the share of sure points that the past contradicts."""
    favourite = np.zeros(len(past), np.uint8)
    total = np.zeros(len(past), np.float32)
    for voxel in range(len(past)):
        for label in range(past.shape[1]):
            total[voxel] += past[voxel, label]
            if past[voxel, label] > past[voxel, favourite[voxel]]:
                favourite[voxel] = label
    fused = labels.copy()
    sureness = confidence.copy()
    sure = contradicted = 0
    for row in range(len(owner)):
        voxel = owner[row]
        if voxel < 0 or total[voxel] == 0:
            continue
        own = labels[row]
        is_sure = int(confidence[row] > _SURE)
        best = past[voxel, own] + _OWN_WEIGHT * confidence[row]
        if favourite[voxel] != own:
            for label in range(past.shape[1]):
                if past[voxel, label] > best and changes[own, label]:
                    best = past[voxel, label]
                    fused[row] = label
        sure += is_sure
        contradicted += is_sure and past[voxel, own] < total[voxel] / 8
        share = best / (total[voxel] + _OWN_WEIGHT)
        sureness[row] = max(share, confidence[row]) if fused[row] == own else share
    return fused, sureness, contradicted / max(sure, 1)


@kernel
def _store(slots: Array, votes: Array, scan: int, touched: Array, past: Array, now: Array) -> None:
    """A scan casts one vote in each voxel, however many of its points lie there."""
    classes = votes.shape[1]
    for voxel in range(len(touched)):
        slots[touched[voxel], _SCAN] = scan
        share = 1 / now[voxel, classes]
        for label in range(classes):
            votes[touched[voxel], label] = past[voxel, label] + now[voxel, label] * share
