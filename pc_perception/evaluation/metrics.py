"""Scores from one confusion matrix pooled over all scans, never averaged per scan."""

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.errors import ConfigError
from pc_perception.files.class_map import among


class Confusion:
    """Counts points by true (row) and predicted (column) class, or group of classes.

    A last column counts predictions that belong to no group. A point is left out if it is invalid,
    or if the classes that its true label may stand for are not all in one group.
    """

    def __init__(self, classes: Classes, groups: dict[str, list[str]] | None = None) -> None:
        groups = groups or {name: [name] for name in classes.names}
        self.names = list(groups)
        self.matrix = np.zeros((len(groups), len(groups) + 1), np.int64)
        self._column = np.full(INVALID_LABEL + 1, len(groups))
        self._sets = []
        for index, (name, members) in enumerate(groups.items()):
            ids = classes.ids(members)
            if (self._column[ids] != len(groups)).any():
                raise ConfigError(f"score group {name!r} shares a class with another group")
            self._column[ids] = index
            self._sets.append(sum(1 << member for member in set(ids)))

    def rows(self, class_sets: Array) -> Array:
        """(N,) each point's true group, or -1."""
        rows = np.full(len(class_sets), -1, np.int8)
        for index, members in enumerate(self._sets):
            rows[among(class_sets, members)] = index
        return rows

    def add(self, class_sets: Array, labels: Array) -> None:
        """Count points, given their true sets from a class map and their predicted labels."""
        rows = self.rows(class_sets).astype(np.int64)
        scored = (rows >= 0) & (labels != INVALID_LABEL)
        cells = rows[scored] * self.matrix.shape[1] + self._column[labels[scored]]
        self.matrix += np.bincount(cells, minlength=self.matrix.size).reshape(self.matrix.shape)

    def wrong(self, class_sets: Array, labels: Array) -> Array:
        """(N,) whether a point is scored and mislabelled."""
        rows = self.rows(class_sets)
        return (rows >= 0) & (labels != INVALID_LABEL) & (rows != self._column[labels])

    @property
    def iou(self) -> dict[str, float]:
        """Percent, for each class that occurs in the ground truth."""
        hits, true = np.diag(self.matrix), self.matrix.sum(axis=1)
        union = true + self.matrix.sum(axis=0)[:-1] - hits
        return {self.names[k]: float(100 * hits[k] / union[k]) for k in np.flatnonzero(true)}

    @property
    def miou(self) -> float:
        """Percent; NaN where nothing was scored."""
        return float(np.mean(list(self.iou.values()))) if self.matrix.any() else float("nan")

    @property
    def accuracy(self) -> float:
        """Percent of the scored points; NaN where there are none."""
        total = self.matrix.sum()
        return float(100 * np.trace(self.matrix) / total) if total else float("nan")
