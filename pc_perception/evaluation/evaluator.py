"""Collects scores, latencies and the worst frames, from offline and live runs alike."""

import heapq
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.cloud.scan import Cloud
from pc_perception.evaluation.metrics import Confusion
from pc_perception.files.class_map import ClassMap

RANGES_M = ((0, 10), (10, 20), (20, 40), (40, math.inf))
_SHOWN = 3


def percentiles(values: list[float]) -> dict[str, float]:
    """p50, p90, p99 and the maximum; empty if there are no values."""
    found = np.percentile(values, [50, 90, 99, 100]).tolist() if values else []
    return dict(zip(("p50", "p90", "p99", "max"), found, strict=False))


@dataclass(order=True, frozen=True)
class WorstFrame:
    """`badness` is the percentage of wrong points, or without ground truth that of doubt."""

    badness: float
    name: str
    xyz: Array = field(compare=False)
    labels: Array = field(compare=False)
    wrong: Array | None = field(compare=False)


class Evaluator:
    """Without a class map there is no ground truth, and everything else is reported."""

    def __init__(self, classes: Classes, class_map: ClassMap | None) -> None:
        self.classes = classes
        self.class_map = class_map
        groups = class_map.groups(classes) if class_map else None
        self.confusion = Confusion(classes, groups)
        self._by_range = [Confusion(classes, groups) for _ in RANGES_M]
        self._histogram = np.zeros(INVALID_LABEL + 1, np.int64)
        self._calibration = np.zeros((3, 15))
        self._worst: list[WorstFrame] = []
        self.latency_ms: list[float] = []

    def add(
        self, cloud: Cloud, xyz: Array, labels: Array, confidence: Array, latency_ms: float
    ) -> None:
        """Count one labelled cloud, whose points in metres with z up are `xyz`."""
        self.latency_ms.append(latency_ms)
        self._histogram += np.bincount(labels, minlength=len(self._histogram))
        valid, wrong = labels != INVALID_LABEL, None
        if not valid.any():
            return
        with np.errstate(invalid="ignore", over="ignore"):
            distance = np.hypot(xyz[:, 0], xyz[:, 1])
        badness = 100 * (1 - float(confidence[valid].mean()))
        if self.class_map and cloud.ids is not None:
            truth = self.class_map.class_sets(cloud.ids, self.classes)
            self.confusion.add(truth, labels)
            for (near, far), confusion in zip(RANGES_M, self._by_range, strict=True):
                within = (distance >= near) & (distance < far)
                confusion.add(truth[within], labels[within])
            wrong, scored = (
                self.confusion.wrong(truth, labels),
                valid & (self.confusion.rows(truth) >= 0),
            )
            badness = 100 * wrong.sum() / max(scored.sum(), 1)
            self._add_calibration(truth, labels, confidence)
        heapq.heappush(self._worst, WorstFrame(float(badness), cloud.name, xyz, labels, wrong))
        if len(self._worst) > _SHOWN:
            heapq.heappop(self._worst)

    def _add_calibration(self, truth: Array, labels: Array, confidence: Array) -> None:
        known = (truth != 0) & (truth & (truth - 1) == 0) & (labels != INVALID_LABEL)
        right, stated = truth[known] >> labels[known] & 1, confidence[known]
        bins = np.minimum((stated * 15).astype(int), 14)
        self._calibration += [np.bincount(bins, weights, 15) for weights in (None, right, stated)]

    @property
    def worst(self) -> list[WorstFrame]:
        """The worst first."""
        return sorted(self._worst, reverse=True)

    def summary(self) -> dict[str, Any]:
        """Plain values, for JSON. Scores are percentages, and None without ground truth."""
        counts = dict(zip(self.classes.names, self._histogram.tolist(), strict=False))
        return {
            "format_version": 1,
            "frames": len(self.latency_ms),
            "points_per_class": counts,
            "invalid_points": int(self._histogram[INVALID_LABEL]),
            "latency_ms": percentiles(self.latency_ms),
            "scores": self._scores() if self.confusion.matrix.any() else None,
            "worst_frames": [frame.name for frame in self.worst],
        }

    def _scores(self) -> dict[str, Any]:
        count, right, stated = self._calibration
        return {
            "miou": self.confusion.miou,
            "accuracy": self.confusion.accuracy,
            "iou": self.confusion.iou,
            "calibration_error": float(100 * np.abs(right - stated).sum() / max(count.sum(), 1)),
            "by_range": {
                f"{near}-{far} m" if far < math.inf else f"{near}+ m": {
                    "miou": c.miou,
                    "iou": c.iou,
                }
                for (near, far), c in zip(RANGES_M, self._by_range, strict=True)
                if c.matrix.any()
            },
            "confusion": {
                "classes": self.confusion.names,
                "matrix": self.confusion.matrix.tolist(),
            },
        }
