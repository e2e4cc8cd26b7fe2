"""Changes to a sector that another sensor, mount or place would make. None changes a class."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pc_perception.arrays import Array
from pc_perception.classes import GROUND, Classes
from pc_perception.cloud.artefacts import false_intensities, under_ground
from pc_perception.cloud.encoding import BLOCK_SIZE_M, NO_INTENSITY, encode
from pc_perception.training.config import Augmentation
from pc_perception.training.points import Points

_STRAY_SHARE = 0.15
_MOST_STRAYS = 0.02
_GHOST_SHARES = (0.003, 0.12)
_GHOST_PATCH_SHARE = 0.4
_FALSE_INTENSITY_SHARE = 0.1
_BENT_SHARE = 0.4
_TILT_FACTORS = (0.2, 0.2, 1.0)
_MOST_JITTER_M = 0.008
# A low sensor's field of view, and how near it stands to what it looks at.
_LOW_HEIGHT_M = (0.3, 1.3)
_LOW_LOWEST_DEG = (-23, -4)
_LOW_HIGHEST_DEG = (15, 22, 52, 52)
_LOW_DISTANCE_M = (0.6, 3.5)
_LOW_AT_PERSON_SHARE = 0.6
_NOT_PEOPLE = ["cycle", "object", "pole", "vehicle"]
_GROUND_NEARBY = 50
# What stands in a sensor's blind range hides each stretch of bearings up to some elevation.
_BLIND_STRETCHES = (4, 24)
_BLIND_UP_TO_DEG = (-30, 5)
_WHOLLY_BLIND_SHARE = 0.3


def with_strays(points: Points, rng: Generator) -> Points:
    """Sometimes add unlabelled stray returns, as from rain or dust."""
    if not len(points) or rng.random() > _STRAY_SHARE:
        return points
    count = int(len(points) * rng.uniform(0, _MOST_STRAYS))
    xyz = rng.uniform(points.xyz.min(axis=0) - 2, points.xyz.max(axis=0) + 2, (count, 3))
    rank = rng.choice(points.rank, count)
    return Points.join(
        [points, Points.given(xyz.astype(np.float32), rank, np.zeros(count, np.int64))]
    )


def with_ghosts(points: Points, classes: Classes, rng: Generator) -> Points:
    """Move some ground returns under it, all over or in one puddle, and unlabel them."""
    rows = np.flatnonzero(points.among(classes.class_set(GROUND)))
    if not len(rows):
        return points
    share = np.exp(rng.uniform(*np.log(_GHOST_SHARES)))
    if rng.random() < _GHOST_PATCH_SHARE:
        apart = np.abs(points.xyz[rows] - points.xyz[rng.choice(rows)]).sum(axis=1)
        rows = rows[apart < rng.uniform(1, 4)]
        share = rng.uniform(0.1, 0.8)
    rows = rows[rng.random(len(rows)) < share]
    changed = replace(points, xyz=points.xyz.copy(), class_sets=points.class_sets.copy())
    changed.xyz[rows] = under_ground(points.xyz[rows], rng, rng.uniform(0.4, 3))
    changed.class_sets[rows] = 0
    return changed


def in_low_view(points: Points, classes: Classes, rng: Generator) -> Points:
    """Keep what a low sensor among the points has in its field of view.

    It stands near a person or something else, so that no ground is seen beneath them.
    """
    ground = points.xyz[points.among(classes.class_set(GROUND))]
    if len(ground) <= _GROUND_NEARBY:
        return points
    names = ["person"] if rng.random() < _LOW_AT_PERSON_SHARE else _NOT_PEOPLE
    things = points.xyz[points.among(classes.class_set(names))]
    targets = things if len(things) else ground
    bearing = rng.uniform(0, 2 * np.pi)
    away = rng.uniform(*_LOW_DISTANCE_M) * np.array([np.cos(bearing), np.sin(bearing)])
    spot = (targets[rng.integers(len(targets)), :2] + away).astype(np.float32)
    nearby = np.abs(ground[:, :2] - spot).sum(axis=1).argpartition(_GROUND_NEARBY)[:_GROUND_NEARBY]
    above = points.xyz[:, 2] - np.median(ground[nearby, 2]) - rng.uniform(*_LOW_HEIGHT_M)
    distance = np.hypot(points.xyz[:, 0] - spot[0], points.xyz[:, 1] - spot[1])
    lowest = np.tan(np.radians(rng.uniform(*_LOW_LOWEST_DEG)))
    highest = np.tan(np.radians(rng.choice(_LOW_HIGHEST_DEG)))
    return points.where((above > lowest * distance) & (above < highest * distance))


def with_blind_spots(points: Points, rng: Generator) -> Points:
    """Keep what shows above and between things that are too near the sensor to be measured."""
    count = rng.integers(*_BLIND_STRETCHES)
    bearings = rng.uniform(-np.pi, np.pi, count)
    lowest = np.tan(np.radians(rng.uniform(*_BLIND_UP_TO_DEG, count)))
    lowest[rng.random(count) < rng.uniform(0, _WHOLLY_BLIND_SHARE)] = 1
    x, y, z = points.xyz.T
    outline = np.interp(np.arctan2(y, x), bearings, lowest, period=2 * np.pi)
    return points.where(z > outline * np.hypot(x, y))


def moved(xyz: Array, settings: Augmentation, rng: Generator) -> Array:
    """Perhaps bent, and then turned, tilted, scaled, mirrored, jittered and shifted."""
    if rng.random() < _BENT_SHARE:
        xyz = _bent(xyz, rng)
    tilt = rng.normal(0, settings.tilt_deg * rng.choice(_TILT_FACTORS), 2)
    turn = Rotation.from_euler("zxy", [rng.uniform(0, 360), *tilt], degrees=True).as_matrix()
    spread = settings.scale
    size = (1 + rng.uniform(-spread, spread)) * (1 + rng.uniform(-spread, spread, 3) / 2)
    size[0] *= rng.choice([-1, 1])
    jitter = rng.standard_normal(xyz.shape, np.float32) * rng.uniform(0, _MOST_JITTER_M)
    return (xyz + jitter) @ (turn * size).T + rng.uniform(0, BLOCK_SIZE_M, 3)


def _bent(xyz: Array, rng: Generator) -> Array:
    """A wave along each axis, which curves straight kerbs and makes level ground roll."""
    bent = xyz.copy()
    for axis, steepest in enumerate((0.2, 0.2, 0.07)):
        wave = rng.normal(0, 1, 2)
        wave *= rng.uniform(0.05, 0.3) / np.linalg.norm(wave)
        phase = xyz[:, :2] @ wave.astype(np.float32) + np.float32(rng.uniform(0, 2 * np.pi))
        bent[:, axis] += np.sin(phase) * float(rng.uniform(0, steepest) / np.linalg.norm(wave))
    return bent


def recalibrated(points: Points, settings: Augmentation, rng: Generator) -> Array:
    """Intensity ranks as another scene or sensor would give them, or none, or false ones.

    Intensity is dropped by sector: dropping it for a whole step ruins BatchNorm's statistics.
    """
    rank = points.rank
    if rng.random() < settings.drop_intensity:
        if rng.random() > _FALSE_INTENSITY_SHARE:
            return np.full_like(rank, NO_INTENSITY)
        false = list(false_intensities(points.xyz).values())[rng.integers(2)] * rng.choice([-1, 1])
        return np.maximum(encode(points.xyz, false)[:, 3], NO_INTENSITY).astype(np.uint8)
    bent = ((np.arange(256) / 255) ** np.exp(rng.normal(0, 0.25)) * 255).astype(np.float32)
    noisy = bent[rank] + rng.standard_normal(len(rank), np.float32) * rng.uniform(0, 10)
    return np.where(rank == NO_INTENSITY, rank, np.clip(noisy, 1, 255).astype(np.uint8))
