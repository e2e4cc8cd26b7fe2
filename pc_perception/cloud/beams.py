"""Tells a scan's lasers apart where no field does."""

import numpy as np

from pc_perception.arrays import Array


def beams_of(xyz: Array) -> Array:
    """Each point's beam: from the order where a scan runs ring by ring, else from its elevation."""
    azimuth = np.arctan2(xyz[:, 1], xyz[:, 0])
    turned = np.cumsum((np.diff(azimuth, prepend=azimuth[:1]) + 0.5) % (2 * np.pi) - 0.5)
    rings = np.maximum(turned // (2 * np.pi), 0)
    elevation = np.degrees(np.arctan2(xyz[:, 2], np.hypot(xyz[:, 0], xyz[:, 1])))
    if len(xyz) and 8 <= rings[-1] <= 256 and abs(np.corrcoef(rings, elevation)[0, 1]) > 0.9:
        return rings.astype(np.int16)
    return ((elevation + 90) / 0.45).astype(np.int16)
