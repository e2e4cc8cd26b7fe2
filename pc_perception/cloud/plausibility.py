"""Spots clouds that the network would label wrongly through no fault of its own."""

import numpy as np

from pc_perception.arrays import Array

_SAMPLE = 4000
_SLAB_M = 0.4
_CLEARANCE_M = 1.0


def doubt(xyz: Array, rotation: Array) -> str | None:
    """What looks wrong with a sensor's (N, 3) cloud once it is levelled, if anything does."""
    sample = xyz[:: len(xyz) // _SAMPLE | 1].astype(np.float64)
    sample = sample[(np.abs(sample) < 1e9).all(axis=1) & sample.any(axis=1)] @ rotation.T
    if len(sample) < 200:
        return None
    middle = np.median(sample, axis=0)
    spread = np.median(np.linalg.norm(sample - middle, axis=1))
    if np.linalg.norm(middle) > 20 * spread:  # a map, far from its origin
        return None
    if spread > 300:
        return f"the cloud looks to be in millimetres: half of it lies over {spread:.0f} units away"
    # The fullest level slab is the ground, and the rest of the world should stand on it.
    z = np.sort(sample[:, 2])
    counts = np.searchsorted(z, z + _SLAB_M) - np.arange(len(z))
    ground = z[counts.argmax()] + _SLAB_M / 2
    below, above = np.mean(z < ground - _CLEARANCE_M), np.mean(z > ground + _CLEARANCE_M)
    if ground > 0 and counts.max() > 0.2 * len(z) and below > max(0.04, 10 * above):
        return "the cloud looks upside down: give the sensor's transform or its mount angles"
    return None
