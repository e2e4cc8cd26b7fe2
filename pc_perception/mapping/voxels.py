"""Gathers a drive's clouds into voxels, so that memory grows with the area and not the time."""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.classes import MOVING, THINGS, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.pipeline import Frame
from pc_perception.pipeline.hashing import EMPTY, cell_key, find_slot, new_table

_FIRST_ROOM = 1 << 16
# Columns of a voxel's sums. Its votes for each class follow.
_COUNT, _OBSTACLE, _INTENSITY, _VOTES = range(4)


@dataclass(frozen=True)
class MapPoints:
    """One point for each voxel: the first that fell into it, with the class of most votes."""

    xyz: Array
    intensity: Array
    labels: Array
    confidence: Array
    is_obstacle: Array


class VoxelMap:
    """People, vehicles and cycles vote too, and the voxels that they win are left out."""

    def __init__(self, classes: Classes, voxel_m: float) -> None:
        self._classes = classes
        self._voxel_m = voxel_m
        self._count = 0
        self._table = new_table(0)
        self._xyz = np.empty((0, 3))
        self._sums = np.empty((0, _VOTES + len(classes.names)), np.float32)

    def add(self, frame: Frame, intensity: Array | None) -> None:
        """Take a frame that has a pose."""
        rows = np.flatnonzero(frame.labels != INVALID_LABEL)
        labels = frame.labels.copy()
        found = frame.cloud.detections
        for name in self._moving_classes():  # the whole of each thing votes for its class
            labels[found.rows_of(found.kinds == THINGS.index(name))] = self._classes.names.index(
                name
            )
        self._make_room(self._count + len(rows))
        levels = np.zeros(len(labels)) if intensity is None else np.nan_to_num(intensity)
        values = (labels, frame.confidence, frame.obstacles, levels.astype(np.float32))
        stores = (self._table, self._xyz, self._sums, self._count, self._voxel_m)
        self._count = _add(*stores, frame.cloud.anchored_xyz(rows), *(v[rows] for v in values))

    def points(self) -> MapPoints:
        """Without the things that can move."""
        sums = self._sums[: self._count]
        labels = sums[:, _VOTES:].argmax(axis=1).astype(np.uint8)
        stays = ~np.isin(labels, self._classes.ids(self._moving_classes()))
        means = sums[stays] / sums[stays, _COUNT, None]
        return MapPoints(
            self._xyz[: self._count][stays],
            means[:, _INTENSITY],
            labels[stays],
            means[:, _VOTES:].max(axis=1),
            means[:, _OBSTACLE] > 0.5,
        )

    def _moving_classes(self) -> list[str]:
        return self._classes.known(MOVING)

    def _make_room(self, needed: int) -> None:
        if needed > len(self._xyz):
            spare = max(needed * 3 // 2, _FIRST_ROOM) - len(self._xyz)
            self._xyz = np.pad(self._xyz, ((0, spare), (0, 0)))
            self._sums = np.pad(self._sums, ((0, spare), (0, 0)))
            self._table = _rehashed(self._table, len(self._xyz))


@kernel
def _rehashed(table: Array, room: int) -> Array:
    larger = new_table(room)
    for entry in table:
        if entry[0] != EMPTY:
            larger[find_slot(larger, entry[0])] = entry
    return larger


@kernel
def _add(
    table: Array,
    places: Array,
    sums: Array,
    count: int,
    voxel_m: float,
    xyz: Array,
    labels: Array,
    confidence: Array,
    is_obstacle: Array,
    intensity: Array,
) -> int:
    """Returns the new number of voxels."""
    for row in range(len(xyz)):
        x, y, z = xyz[row, 0] / voxel_m, xyz[row, 1] / voxel_m, xyz[row, 2] / voxel_m
        key = cell_key(int(np.floor(x)), int(np.floor(y)), int(np.floor(z)))
        slot = find_slot(table, key)
        if table[slot, 0] == EMPTY:
            table[slot, 0] = key
            table[slot, 1] = count
            places[count] = xyz[row]
            count += 1
        voxel = table[slot, 1]
        sums[voxel, _COUNT] += 1
        sums[voxel, _OBSTACLE] += is_obstacle[row]
        sums[voxel, _INTENSITY] += intensity[row]
        sums[voxel, _VOTES + labels[row]] += confidence[row]
    return count
