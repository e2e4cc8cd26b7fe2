"""From a drive's clouds to the files of its map."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pc_perception.classes import Classes
from pc_perception.cloud.fields import intensity_of
from pc_perception.cloud.records import from_columns, label_records, needs_float64
from pc_perception.cloud.scan import Scan
from pc_perception.errors import FileError
from pc_perception.files.atomic import atomic_output
from pc_perception.files.clouds import Clouds
from pc_perception.labelling.outputs import write_labelled, writing
from pc_perception.mapping.nav2 import nav2_files, write_nav2
from pc_perception.mapping.voxels import MapPoints, VoxelMap
from pc_perception.pipeline import InputSettings, Pipeline
from pc_perception.pipeline.findings import Findings
from pc_perception.segmenter import Segmenter

EDITABLE_SUFFIXES = (".pcd", ".ply", ".las", ".laz")
_CLOUD_SUFFIXES = (*EDITABLE_SUFFIXES, ".png")
_NAV2_SUFFIXES = (".yaml", ".yml")
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class MapSettings:
    """The last two shape Nav2's files alone."""

    voxel_m: float
    robot_height_m: float
    keep_out: list[str]


def files_of(path: Path) -> list[Path]:
    """All that writing a map to this path makes."""
    if path.suffix.lower() not in (*_CLOUD_SUFFIXES, *_NAV2_SUFFIXES):
        raise FileError(f"a map ends in {', '.join(_CLOUD_SUFFIXES)}, or for Nav2 in .yaml")
    return nav2_files(path) if path.suffix.lower() in _NAV2_SUFFIXES else [path]


def gather(
    segmenter: Segmenter, settings: InputSettings, clouds: Clouds, voxel_m: float
) -> tuple[MapPoints, Findings]:
    """Clouds that have no pose are left out."""
    pipeline = Pipeline(segmenter, **settings.model_dump())
    voxels = VoxelMap(segmenter.classes, voxel_m)
    findings = Findings()
    for cloud in tqdm(clouds, unit="cloud", leave=False):
        frame = pipeline.process_cloud(cloud) if cloud.location.is_fixed else None
        if frame and frame.cloud.anchor.is_fixed:
            findings.note(frame, cloud.name)
            voxels.add(frame, intensity_of(cloud.scan.records, settings.intensity_field))
    points = voxels.points()
    if not len(points.xyz):
        raise FileError("no cloud has valid points and a pose in a level frame")
    if left_out := len(clouds) - findings.levelled_by.total():
        _logger.warning("%d clouds have no pose, and are left out", left_out)
    return points, findings


def write_map(path: Path, points: MapPoints, classes: Classes, settings: MapSettings) -> None:
    """The format goes by the extension."""
    with writing(path):
        if path.suffix.lower() in _NAV2_SUFFIXES:
            grid = (settings.keep_out, settings.voxel_m, settings.robot_height_m)
            write_nav2(path, points, classes, *grid)
            return
        xyz = points.xyz.astype(np.float64 if needs_float64(points.xyz.T) else np.float32)
        records = from_columns(
            dict(zip("xyz", xyz.T, strict=True)) | {"intensity": points.intensity}
        )
        labelled = label_records(records, points.labels, points.confidence, classes)
        with atomic_output(path) as staged:
            write_labelled(staged, Scan(labelled), classes)
