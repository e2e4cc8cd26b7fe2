"""Data sets of single shapes, in the files that ModelNet40, ModelNet40-C, ScanObjectNN and
ShapeNetPart are distributed as."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import FileError
from pc_perception.files.formats import is_chosen, reading


@dataclass(frozen=True)
class Shapes:
    """One file's shapes."""

    name: str
    xyz: Array  # (shapes, points, 3) float32
    categories: Array  # (shapes,)
    parts: Array | None  # (shapes, points)


def read_shapes(
    root: Path, include: tuple[str, ...] = (), exclude: tuple[str, ...] = ()
) -> list[Shapes]:
    """An .h5 file with `data`, `label` and perhaps `pid`; a data_*.npy beside its label.npy; or
    those in a folder. The patterns match paths from the right."""
    paths = sorted([*root.rglob("*.h5"), *root.rglob("data_*.npy")]) if root.is_dir() else [root]
    paths = [path for path in paths if is_chosen(path, include, exclude)]
    if not paths:
        raise FileError(f"{root} holds no .h5 or data_*.npy files of shapes")
    return [_read(path) for path in paths]


def _read(path: Path) -> Shapes:
    import h5py

    with reading(path):
        if path.suffix == ".npy":
            xyz, categories, parts = np.load(path), np.load(path.with_name("label.npy")), None
        else:
            with h5py.File(path) as file:
                xyz, categories = file["data"][:], file["label"][:]
                parts = file["pid"][:].astype(np.int64) if "pid" in file else None
        if xyz.ndim != 3 or xyz.shape[2] < 3 or not xyz.size or not np.isfinite(xyz).all():
            raise ValueError(f"its points must be finite (shapes, points, 3), and are {xyz.shape}")
        if categories.size != len(xyz) or (parts is not None and parts.shape != xyz.shape[:2]):
            raise ValueError(f"its labels do not match its {len(xyz)} shapes")
    return Shapes(
        path.name, xyz[..., :3].astype(np.float32), categories.astype(np.int64).ravel(), parts
    )
