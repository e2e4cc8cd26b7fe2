"""Model-labels the points that a data set leaves unlabelled or only partly labelled."""

from dataclasses import replace

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import BLOCK_SIZE_M, INVALID_LABEL
from pc_perception.cloud.mount import rotation_from_rpy
from pc_perception.segmenter import Segmenter
from pc_perception.training.points import Points

_PASSES = 6
_LEAST_CONFIDENCE = 0.7


class Teacher:
    """A model whose answers are averaged over turned and shifted copies of a scan.

    The average is better than one pass, most of all on sensors that the model has not seen.
    """

    def __init__(self, model: str, classes: Classes) -> None:
        self._segmenter = Segmenter(model, "cpu", threads=1)
        names = self._segmenter.class_names
        self._class_sets = np.array([classes.class_set([name]) for name in names])

    def narrow(self, points: Points) -> Points:
        """Give a point one class where the teacher is sure of it, and its own label allows it."""
        votes = self._votes(points)
        taught = self._class_sets[votes.argmax(axis=1)]
        allowed = (points.class_sets == 0) | (points.class_sets & taught != 0)
        accepted = allowed & (votes.max(axis=1) > _LEAST_CONFIDENCE)
        return replace(points, class_sets=np.where(accepted, taught, points.class_sets))

    def _votes(self, points: Points) -> Array:
        """(N, classes) the mean confidence with which each class was given."""
        rng = np.random.default_rng(0)
        votes = np.zeros((len(points), len(self._class_sets)), np.float32)
        for turn in range(_PASSES):
            rotation = rotation_from_rpy(0, 0, 360 * (turn + rng.random()) / _PASSES)
            moved = points.xyz @ rotation.T + rng.uniform(0, BLOCK_SIZE_M, 3)
            result = self._segmenter.segment(moved, points.rank)
            rows = np.flatnonzero(result.labels != INVALID_LABEL)
            votes[rows, result.labels[rows]] += result.confidence[rows] / _PASSES
        return votes

    def close(self) -> None:
        """Release the model."""
        self._segmenter.close()
