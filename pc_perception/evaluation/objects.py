"""Scores objects and their tracks against true instances, and labels' steadiness over time."""

from collections import Counter

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.pipeline import Frame

_SCORED = ("person", "vehicle", "cycle")
_REACH_M = 25.0
_LEAST_POINTS = 10
_FLICKER_VOXEL_M = 0.1
_VOXEL_KEYS = np.array([1 << 42, 1 << 21, 1])


class ObjectScores:
    """An object is a true one of its class if most of its points are. Each is found only once."""

    def __init__(self) -> None:
        self._counts = {name: Counter[str]() for name in _SCORED}
        self._last_ids: dict[tuple[str, int], int] = {}
        self._switches: int | None = None

    def add(self, frame: Frame, class_sets: Array, instances: Array) -> None:
        """Take the next frame, and each point's true classes and instance."""
        cloud = frame.cloud
        found = cloud.detections
        is_near = np.linalg.norm(found.centres - cloud.anchor.viewpoint, axis=1) < _REACH_M
        if cloud.anchor.is_fixed:
            self._switches = self._switches or 0
        for name in cloud.classes.known(_SCORED):
            is_own = (class_sets == cloud.classes.class_set([name])) & (
                frame.labels != INVALID_LABEL
            )
            truth = np.where(is_own, instances, 0)
            scored = {one for one in np.unique(truth[truth > 0]) if _is_scored(frame, truth == one)}
            counts = self._counts[name]
            counts["true"] += len(scored)
            for row in np.argsort(-np.diff(found.starts), kind="stable"):
                thing = frame.objects[row]
                if thing.class_name != name:
                    continue
                own = truth[found.rows[found.starts[row] : found.starts[row + 1]]]
                votes = np.bincount(own)
                one = int(votes.argmax()) if 2 * votes.max() > len(own) else 0
                if one in scored:
                    scored.remove(one)
                    counts["found"] += 1
                    self._follow((name, one), thing.id)
                elif is_near[row] and (not one or _is_scored(frame, truth == one)):
                    counts["false"] += 1

    def _follow(self, instance: tuple[str, int], track: int) -> None:
        if self._switches is not None:
            self._switches += self._last_ids.get(instance, track) != track
            self._last_ids[instance] = track

    def summary(self) -> dict[str, object]:
        """Percentages for the classes that occur. Switches count only where there are poses."""
        objects = {
            name: {
                "true": counts["true"],
                "recall": 100 * counts["found"] / counts["true"],
                "precision": 100 * counts["found"] / max(counts["found"] + counts["false"], 1),
            }
            for name, counts in self._counts.items()
            if counts["true"]
        }
        return {"objects": objects, "id_switches": self._switches} if objects else {}


def _is_scored(frame: Frame, is_member: Array) -> bool:
    rows = np.flatnonzero(is_member)
    middle = frame.cloud.anchored_xyz(rows).mean(axis=0)
    is_near = np.linalg.norm(middle - frame.cloud.anchor.viewpoint) < _REACH_M
    return bool(is_near and len(rows) >= _LEAST_POINTS)


class Flicker:
    """Of the 10 cm voxels that two scans in a row both see, the share whose label changes."""

    def __init__(self) -> None:
        self._last = (np.empty(0, np.int64), np.empty(0, np.uint8))
        self._compared = 0
        self._changed = 0

    def add(self, frame: Frame) -> None:
        """Take the next frame. One without a pose says nothing."""
        if not frame.cloud.anchor.is_fixed:
            return
        rows = np.flatnonzero(frame.labels != INVALID_LABEL)
        voxels = np.floor(frame.cloud.anchored_xyz(rows) / _FLICKER_VOXEL_M).astype(np.int64)
        keys, first = np.unique(voxels @ _VOXEL_KEYS, return_index=True)
        labels = frame.labels[rows[first]]
        last_keys, last_labels = self._last
        _, now, before = np.intersect1d(keys, last_keys, assume_unique=True, return_indices=True)
        self._compared += len(now)
        self._changed += int(np.sum(labels[now] != last_labels[before]))
        self._last = (keys, labels)

    def summary(self) -> dict[str, object]:
        """In percent, if there were poses."""
        return {"flicker": 100 * self._changed / self._compared} if self._compared else {}
