"""KITTI's and nuScenes' headerless .bin scans, and SemanticKITTI's .label files."""

from pathlib import Path

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.scan import Scan

_KITTI = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
_NUSCENES = np.dtype([*_KITTI.descr, ("ring", "<f4")])


def read(path: Path) -> Scan:
    """The content tells the two apart: every fifth number of a nuScenes scan is a beam's index."""
    data = np.fromfile(path, np.uint8)
    layout = _KITTI
    if len(data) % _NUSCENES.itemsize == 0:
        ring = data.view(_NUSCENES)["ring"]
        if np.isin(ring, np.arange(256)).all() and (ring.any() or len(data) % _KITTI.itemsize):
            layout = _NUSCENES
    if path.name.lower().endswith(".pcd.bin"):
        layout = _NUSCENES
    if len(data) % layout.itemsize:
        raise ValueError(f"its {len(data)} bytes are not whole points of {layout.itemsize} bytes")
    size = np.abs(data.view("<f4"))
    absurd = np.isfinite(size) & (size != 0) & ((size < 1e-12) | (size > 1e8))
    if absurd.sum() > max(0.1 * len(size), 3):
        raise ValueError("it does not hold KITTI's four or nuScenes' five float32 values a point")
    return Scan(data.view(layout))


def read_labels(path: Path) -> tuple[Array, Array]:
    """The class ids of the lower 16 bits, and the instance ids of the upper."""
    packed = np.frombuffer(path.read_bytes(), "<u4")
    return packed & 0xFFFF, packed >> 16
