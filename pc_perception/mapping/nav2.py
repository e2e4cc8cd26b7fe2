"""A map and a keep-out mask, as Nav2's map server reads them."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID_LABEL, UNITS_PER_M
from pc_perception.errors import FileError
from pc_perception.files.atomic import atomic_output
from pc_perception.mapping.voxels import MapPoints
from pc_perception.pipeline.marking import LETHAL, UNKNOWN, Grid, mark

_KEEP_OUT = 1
_MOST_CELLS = 400_000_000
# The ground's cells spread this many cells into the gaps between returns.
_GAP_CELLS = 3
_BLACK, _GREY, _WHITE = 0, 205, 254
# Grey stands for 0.196, which must lie between the two thresholds to count as unknown.
_FREE_BELOW = 0.19
_OCCUPIED_ABOVE = 0.65


def nav2_files(path: Path) -> list[Path]:
    """The map's YAML file and image, and those of the mask."""
    mask = path.with_name(f"{path.stem}_keepout{path.suffix}")
    return [path, path.with_suffix(".pgm"), mask, mask.with_suffix(".pgm")]


def write_nav2(
    path: Path,
    points: MapPoints,
    classes: Classes,
    keep_out: Sequence[str],
    resolution_m: float,
    robot_height_m: float,
) -> None:
    """Any ground is free in the map. The mask is black on the ground of the `keep_out` classes."""
    origin = (np.floor(points.xyz[:, :2].min(axis=0) / resolution_m) - 1) * resolution_m
    width, height = ((points.xyz[:, :2].max(axis=0) - origin) / resolution_m + 2).astype(int)
    if width * height > _MOST_CELLS:
        raise FileError(f"a map of {width} x {height} cells is too large: raise --voxel")
    costs = np.zeros(INVALID_LABEL + 1, np.int8)
    costs[classes.ids(keep_out)] = _KEEP_OUT
    encoded = np.zeros((len(points.xyz), 4), np.int32)
    encoded[:, :3] = np.round((points.xyz - (*origin, 0)) * UNITS_PER_M)
    affine = tuple((np.eye(3, 4) / UNITS_PER_M).ravel().tolist())
    grid = Grid((height, width), resolution_m, robot_height_m, costs)
    lowest = float(points.xyz[:, 2].min())
    cells = _filled(mark(grid, encoded, points.labels, points.is_obstacle, affine, lowest).cells)

    map_image = np.select([cells == LETHAL, cells == UNKNOWN], [_BLACK, _GREY], _WHITE)
    mask_image = np.where(cells == _KEEP_OUT, _BLACK, _WHITE)
    files = nav2_files(path)
    for about, picture, shades in zip(
        files[::2], files[1::2], (map_image, mask_image), strict=True
    ):
        with atomic_output(picture) as staged:
            Image.fromarray(shades[::-1].astype(np.uint8)).save(staged, "PPM")
        settings = {
            "image": picture.name,
            "mode": "trinary",
            "resolution": resolution_m,
            "origin": [*origin.round(6).tolist(), 0.0],
            "negate": 0,
            "occupied_thresh": _OCCUPIED_ABOVE,
            "free_thresh": _FREE_BELOW,
        }
        lines = (f"{key}: {json.dumps(v, ensure_ascii=False)}\n" for key, v in settings.items())
        with atomic_output(about) as staged:
            staged.write_text("".join(lines), encoding="utf-8")


def _filled(cells: Array) -> Array:
    """Unknown cells that lie beside the ground take its cost, the dearer first."""
    for _ in range(_GAP_CELLS):
        ground = np.pad(np.where(cells == LETHAL, UNKNOWN, cells), 1, constant_values=UNKNOWN)
        sides = (ground[:-2, 1:-1], ground[2:, 1:-1], ground[1:-1, :-2], ground[1:-1, 2:])
        cells = np.where(cells == UNKNOWN, np.maximum.reduce(sides), cells)
    return cells
