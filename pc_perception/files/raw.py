"""KITTI's and nuScenes' headerless .bin scans, and SemanticKITTI's .label files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.scan import Scan

_KITTI = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
_NUSCENES = np.dtype([*_KITTI.descr, ("ring", "<f4")])


# Other numbers of floats a point. Cut to the right one, the columns differ most from each other.
_OTHER_WIDTHS = (3, 5, 6, 7)
_CLEARLY_BETTER = 1.2
_BY_CHANCE = 0.05  # of the variance
_LEAST_FLOATS = 400
_MOST_FLOATS = 100_000


def read(path: Path, columns: Sequence[str] = ()) -> Scan:
    """float32 `columns` as named. Without names it must be KITTI's four, or nuScenes' five."""
    data = np.fromfile(path, np.uint8)
    layout = np.dtype([(name, "<f4") for name in columns]) if columns else _layout(path, data)
    if len(data) % layout.itemsize:
        raise ValueError(f"its {len(data)} bytes are not whole points of {layout.itemsize} bytes")
    size = np.abs(data.view("<f4"))
    absurd = np.isfinite(size) & (size != 0) & ((size < 1e-12) | (size > 1e8))
    if not columns and absurd.sum() > max(0.1 * len(size), 3):
        raise ValueError("it does not hold KITTI's four or nuScenes' five float32 values a point")
    return Scan(data.view(layout))


def _layout(path: Path, data: Array) -> np.dtype:
    """The content tells the two apart: every fifth number of a nuScenes scan is a beam's index."""
    if path.name.lower().endswith(".pcd.bin"):
        return _NUSCENES
    if len(data) % _NUSCENES.itemsize == 0:
        ring = data.view(_NUSCENES)["ring"]
        if np.isin(ring, np.arange(256)).all() and (ring.any() or len(data) % _KITTI.itemsize):
            return _NUSCENES
    if len(data) % 4 == 0 and (width := _other_width(data.view("<f4"))):
        names = ["x", "y", "z", "intensity", "ring", "time", "extra"][:width]
        raise ValueError(
            f"it looks to hold {width} floats a point, and not KITTI's four: name them, as in "
            f"--columns {' '.join(names)}"
        )
    return _KITTI


def _other_width(floats: Array) -> int | None:
    if len(floats) < _LEAST_FLOATS:
        return None
    sizes = np.arcsinh(np.abs(np.nan_to_num(floats[:_MOST_FLOATS])).astype(np.float64))

    def explained(width: int) -> float:
        rows = sizes[: len(sizes) // width * width].reshape(-1, width)
        return float(rows.mean(axis=0).var())

    best, to_beat = None, max(explained(4), _BY_CHANCE * sizes.var())
    for width in _OTHER_WIDTHS:
        if len(floats) % width == 0 and explained(width) > _CLEARLY_BETTER * to_beat:
            best, to_beat = width, explained(width)
    return best


def read_labels(path: Path) -> tuple[Array, Array]:
    """The class ids of the lower 16 bits, and the instance ids of the upper."""
    packed = np.frombuffer(path.read_bytes(), "<u4")
    return packed & 0xFFFF, packed >> 16
