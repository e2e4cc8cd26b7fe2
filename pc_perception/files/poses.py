"""Trajectories in KITTI's and TUM's text formats."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.location import Location
from pc_perception.cloud.scan import Cloud
from pc_perception.cloud.transforms import matrix_of, transform_between
from pc_perception.errors import FileError
from pc_perception.files.formats import reading

_KITTI_COLUMNS = 12
_TUM_COLUMNS = 8
_FARTHEST_STAMP_S = 0.5


def with_poses(clouds: Iterable[Cloud], count: int, path: Path) -> Iterator[Cloud]:
    """Give each of `count` clouds its line's pose, or for a bag the TUM pose at its stamp."""
    with reading(path):
        lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
        table = np.loadtxt(lines, ndmin=2)
        if table.shape[1] not in (_KITTI_COLUMNS, _TUM_COLUMNS):
            raise ValueError(f"a line has {table.shape[1]} numbers, and not KITTI's 12 or TUM's 8")
    is_tum = table.shape[1] == _TUM_COLUMNS
    from_sensor = np.eye(4) if is_tum else _camera_from_sensor(path.with_name("calib.txt"))
    for index, cloud in enumerate(clouds):
        if is_tum and not cloud.from_file:
            pose = _at_stamp(table, cloud.stamp_ns / 1e9)
        elif len(table) != count:
            raise FileError(f"{path} has {len(table)} poses for {count} clouds")
        else:
            line = table[line_of(cloud, index)]
            pose = matrix_of(line[1:]) if is_tum else _whole(line)
            pose = np.linalg.inv(from_sensor) @ pose @ from_sensor
        with reading(path):
            yield cloud if pose is None else replace(cloud, location=Location.of_pose(pose))


def line_of(cloud: Cloud, index: int) -> int:
    """Of an input's `index`th cloud. A bag's are named by a count that has the malformed too."""
    return index if cloud.from_file else int(cloud.name)


def write_poses(path: Path, poses: Array) -> None:
    """(n, 4, 4) matrices, in KITTI's format."""
    np.savetxt(path, poses[:, :3].reshape(-1, _KITTI_COLUMNS), "%.15g")


def _whole(rows: Array) -> Array:
    return np.vstack([rows.reshape(3, 4), (0, 0, 0, 1)])


def _camera_from_sensor(calibration: Path) -> Array:
    """KITTI's own poses are its camera's, and come with a calib.txt whose `Tr` says so."""
    with reading(calibration):
        text = calibration.read_text(encoding="utf-8-sig") if calibration.exists() else ""
        found = re.search(r"^Tr:(.*)", text, re.MULTILINE)
        return _whole(np.array(found[1].split(), float)) if found else np.eye(4)


def _at_stamp(table: Array, stamp_s: float) -> Array | None:
    after = int(np.clip(np.searchsorted(table[:, 0], stamp_s), 0, len(table) - 1))
    earlier, later = table[max(after - 1, 0)], table[after]
    if min(abs(stamp_s - earlier[0]), abs(stamp_s - later[0])) > _FARTHEST_STAMP_S:
        return None
    way = np.clip((stamp_s - earlier[0]) / max(later[0] - earlier[0], 1e-9), 0, 1)
    return matrix_of(transform_between(earlier[1:], later[1:], way=way))
