"""Steadies labels with the votes that earlier scans have left in the voxels of the world."""

import math

import numpy as np

from pc_perception.arrays import Array, ceil_div, inner_kernel
from pc_perception.classes import GROUND_NAMES, THINGS, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.parallel import ALONE, Crew, Part, shared
from pc_perception.pipeline.anchor import Affine, Anchor, anchored
from pc_perception.pipeline.hashing import EMPTY, cell_key, first_slot
from pc_perception.runtime.cpu.simd import full_like, load16, multiply_add, prefetch, store, total

_PER_M = 1 / 0.3
# The world is a board of squares of 32 voxels in four colours. Each colour is a shard, with a table
# of its own, so threads do not meet.
_SHARDS = 4
_SQUARE_BITS = 5
_NO_SHARD = 255
# A new voxel takes the oldest slot of its bucket, so a table never grows.
_BUCKETS = 1 << 13
_BUCKET_SLOTS = 4
_LOOKS_AHEAD = 12
_LANES = 16
_DECAY = 0.93
_FORGOTTEN_AFTER_SCANS = 40
_OWN_WEIGHT = 1.1
_SURE = 0.85
# The past may be misplaced by drift, so it never overrules a label that is this likely.
_BEYOND_DOUBT = 0.9
# With good poses, points that the network is sure of seldom contradict their voxel's past.
_MOST_CONTRADICTED_SHARE = 0.04
# A slot's state is the scan that last touched it, and in the low bits its voxel in that scan.
_KEY, _STATE = range(2)
_VOXEL_BITS = 20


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
    """The votes of one input, in bounded tables. It takes memory only once there are poses."""

    def __init__(self, classes: Classes, crew: Crew = ALONE) -> None:
        self._changes = _changes(classes)
        self._crew = crew
        self._tables: tuple[Array, Array, Array] | None = None
        self._keys = np.empty(0, np.int64)
        self._scan = 0
        self._frame_id: str | None = None

    def fuse(
        self, points: Array, labels: Array, confidence: Array, anchor: Anchor
    ) -> tuple[Array, Array]:
        """New labels and confidence. A scan that does not fit its past keeps its own."""
        if len(self._keys) < len(points):
            self._keys = np.empty(2 * len(points), np.int64)
        keys = self._keys[: len(points)]
        shards = np.empty(len(points), np.uint8)
        self._crew.share(_find_keys, len(points), points, labels, anchor.from_encoded, keys, shards)
        has_past = anchor.frame_id == self._frame_id
        self._frame_id = anchor.frame_id
        if has_past:
            fused, sureness, contradicted = self._vote(1, keys, shards, labels, confidence)
            if contradicted <= _MOST_CONTRADICTED_SHARE:
                return fused, sureness
        self._vote(_FORGOTTEN_AFTER_SCANS, keys, shards, labels, confidence)
        return labels, confidence

    def _vote(
        self, scans_on: int, keys: Array, shards: Array, labels: Array, confidence: Array
    ) -> tuple[Array, Array, float]:
        """Also returns the share of sure points that the past contradicts."""
        if self._tables is None:
            slots = (_SHARDS, _BUCKETS * _BUCKET_SLOTS)
            # The last column of a voxel's sums counts its points.
            votes = (*slots, ceil_div(len(self._changes) + 1, _LANES) * _LANES)
            self._tables = (
                np.full((*slots, 2), EMPTY, np.int64),
                np.zeros(votes, np.float32),
                np.empty(votes, np.float32),  # a scan touches only the start of each shard's
            )
        self._scan += scans_on
        results = (labels.copy(), confidence.copy())
        tallies = np.zeros((_SHARDS, 2), np.int64)
        inputs = (self._scan, self._changes, keys, shards, labels, confidence)
        self._crew.share(_fuse_shard, _SHARDS, *self._tables, *inputs, *results, tallies)
        sure, contradicted = tallies.sum(axis=0).tolist()
        return *results, contradicted / max(sure, 1)


@shared(rows_per_part=8192)
def _find_keys(
    points: Array, labels: Array, affine: Affine, keys: Array, shards: Array, part: Part
) -> None:
    for row in range(part.start, part.end):
        x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
        across = math.floor(x * _PER_M)
        along = math.floor(y * _PER_M)
        keys[row] = cell_key(across, along, math.floor(z * _PER_M))
        colour = (across >> _SQUARE_BITS & 1) + 2 * (along >> _SQUARE_BITS & 1)
        shards[row] = _NO_SHARD if labels[row] == INVALID_LABEL else colour


@shared(rows_per_part=1)
def _fuse_shard(
    slots: Array,
    votes: Array,
    scratch: Array,
    scan: int,
    changes: Array,
    keys: Array,
    shards: Array,
    labels: Array,
    confidence: Array,
    fused: Array,
    sureness: Array,
    tallies: Array,
    part: Part,
) -> None:
    for shard in range(part.start, part.end):
        rows = _rows_of(shards, shard)
        sums = scratch[shard]
        owner, touched, decay = _gather(slots[shard], scan, rows, keys, labels, confidence, sums)
        totals = _exchange(votes[shard], touched, decay, sums)
        sure, contradicted = _decide(
            rows, owner, sums, totals, labels, confidence, changes, fused, sureness
        )
        tallies[shard, 0] = sure
        tallies[shard, 1] = contradicted


@inner_kernel
def _rows_of(shards: Array, shard: int) -> Array:
    rows = np.empty(len(shards) + 1, np.uint32)
    count = np.uint64(0)
    for row in range(len(shards)):
        rows[count] = row
        count += np.uint64(shards[row] == shard)
    return rows[:count]


@inner_kernel
def _gather(
    slots: Array, scan: int, rows: Array, keys: Array, labels: Array, confidence: Array, sums: Array
) -> tuple[Array, Array, Array]:
    """Each row's voxel or -1. Each voxel's slot and the weight of its past. Fills their `sums`."""
    owner = np.empty(len(rows), np.int32)
    touched = np.empty(min(len(rows), len(slots)), np.uint32)
    decay = np.empty(len(touched), np.float32)
    buckets = np.empty(len(rows), np.uint32)
    for index in range(len(rows)):
        buckets[index] = first_slot(keys[rows[index]], _BUCKETS) * _BUCKET_SLOTS
    count = 0
    for index in range(len(rows)):
        prefetch(slots, buckets[min(index + _LOOKS_AHEAD, len(rows) - 1)], 0)
        row = rows[index]
        slot = first = buckets[index]
        for other in range(first + 1, first + _BUCKET_SLOTS):
            slot = np.uint32(other) if slots[other, _KEY] == keys[row] else slot
        is_known = slots[slot, _KEY] == keys[row]
        if not is_known:
            for other in range(first + 1, first + _BUCKET_SLOTS):
                slot = np.uint32(other) if slots[other, _STATE] < slots[slot, _STATE] else slot
        age = scan - (slots[slot, _STATE] >> _VOXEL_BITS)
        if age:
            slots[slot, _KEY] = keys[row]
            slots[slot, _STATE] = scan << _VOXEL_BITS | count
            touched[count] = slot
            decay[count] = _DECAY * (is_known & (age < _FORGOTTEN_AFTER_SCANS))
            for column in range(0, sums.shape[1], _LANES):
                store(sums, count, column, full_like(load16(sums, 0, 0), 0))
            count += 1
        elif not is_known:  # this scan has taken the whole bucket
            owner[index] = -1
            continue
        voxel = owner[index] = np.uint32(slots[slot, _STATE] & (1 << _VOXEL_BITS) - 1)
        sums[voxel, labels[row]] += confidence[row]
        sums[voxel, -1] += 1
    return owner, touched[:count], decay[:count]


@inner_kernel
def _exchange(votes: Array, touched: Array, decay: Array, sums: Array) -> Array:
    """Cast one vote in each voxel, however many points lie there. Put its past votes in `sums`.

    Returns their totals.
    """
    totals = np.zeros(len(touched), np.float32)
    shares = np.float32(1) / sums[: len(touched), -1]
    sums[: len(touched), -1] = 0
    for voxel in range(len(touched)):
        prefetch(votes, touched[min(voxel + _LOOKS_AHEAD, len(touched) - 1)], 0)
        for column in range(0, votes.shape[1], _LANES):
            past = load16(votes, touched[voxel], column) * decay[voxel]
            now = load16(sums, voxel, column)
            store(votes, touched[voxel], column, multiply_add(now, shares[voxel], past))
            store(sums, voxel, column, past)
            totals[voxel] += total(past)
    return totals


@inner_kernel
def _decide(
    rows: Array,
    owner: Array,
    past: Array,
    totals: Array,
    labels: Array,
    confidence: Array,
    changes: Array,
    fused: Array,
    sureness: Array,
) -> tuple[int, int]:
    """Returns how many points are sure, and how many of those the past contradicts."""
    sure = contradicted = 0
    for index in range(len(rows)):
        if owner[index] < 0:
            continue
        row = rows[index]
        voxel = np.uint32(owner[index])
        own = chosen = labels[row]
        best = past[voxel, own] + np.float32(_OWN_WEIGHT) * confidence[row]
        if totals[voxel] - past[voxel, own] > best and confidence[row] <= _BEYOND_DOUBT:
            for label in range(len(changes)):
                if past[voxel, label] > best and changes[own, label]:
                    best = past[voxel, label]
                    chosen = np.uint8(label)
        is_sure = (confidence[row] > _SURE) & (totals[voxel] > 0)
        sure += is_sure
        contradicted += is_sure & (past[voxel, own] < totals[voxel] / 8)
        share = best / (totals[voxel] + np.float32(_OWN_WEIGHT))
        fused[row] = chosen
        sureness[row] = max(share, confidence[row]) if chosen == own else share
    return sure, contradicted
