"""Cuts the part of a scan that one place in a batch has room for."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pc_perception.training.config import Augmentation
from pc_perception.training.points import Points
from pc_perception.training.sources import LoadedScan

_MAP_HALF_WIDTH_M = (10, 20)
_BEAM_STRIDES = (2, 2, 3, 4)
_THINNED_SHARE = 0.25
# Far points cost the most, having a voxel each at every level, and matter least to a robot.
_NEAR_ONLY_SHARE = 0.7
_NEAR_REACH_M = (12, 30)
# As multiples of `points_per_sector`.
_MOST_MAP_POINTS = 4
_MOST_SCAN_POINTS = 1.5
_LEAST_POINTS_TO_DROP_BEAMS = 2
_SAMPLE_STEP = 13


def cut_sector(scan: LoadedScan, settings: Augmentation, rng: Generator) -> Points:
    """A wedge of a scan, perhaps with fewer beams, or a square of a map.

    A wedge widens until it holds its budget of work, so a small room is taken whole.
    """
    budget = settings.points_per_sector
    anchor = rng.integers(len(scan.points))
    if scan.beam is None:
        centre = scan.points.xyz[anchor] * np.array([1, 1, 0], np.float32)
        distance = np.abs(scan.points.xyz[:, :2] - centre[:2]).max(axis=1)
        near = np.flatnonzero(distance < rng.uniform(*_MAP_HALF_WIDTH_M))
        chosen = rng.choice(near, min(len(near), _MOST_MAP_POINTS * budget), replace=False)
        points = scan.points[chosen]
        return replace(points, xyz=points.xyz - centre)

    apart = np.abs(scan.azimuth - scan.azimuth[anchor])
    apart = np.minimum(apart, 2 * np.pi - apart)
    if rng.random() < _NEAR_ONLY_SHARE:
        reach = max(rng.uniform(*_NEAR_REACH_M), 2 * scan.distance[anchor])
        apart[scan.distance > reach] = np.inf
    order = apart[::_SAMPLE_STEP].argsort()
    work = scan.work[::_SAMPLE_STEP][order].cumsum() * _SAMPLE_STEP
    last = np.searchsorted(work, budget)
    width = apart[::_SAMPLE_STEP][order[last]] if last < len(order) else np.pi
    width = min(width, np.pi)
    is_dense = len(apart) > _LEAST_POINTS_TO_DROP_BEAMS * budget
    if is_dense and rng.random() < settings.drop_beams:
        stride = rng.choice(_BEAM_STRIDES)
        rows = np.flatnonzero(apart <= 1.5 * width)
        rows = rows[scan.beam[rows] % stride == rng.integers(stride)]
    else:
        rows = np.flatnonzero(apart <= width)
    kept_share = rng.uniform(0.3, 1) if rng.random() < _THINNED_SHARE else 1.0
    # Over the limit, the fullest voxels give up their points first.
    crowding = max(len(rows) / (_MOST_SCAN_POINTS * budget), 1)
    odds = kept_share * np.maximum(scan.work[rows], 1 / crowding)
    return scan.points[rows[rng.random(len(rows), np.float32) < odds]]
