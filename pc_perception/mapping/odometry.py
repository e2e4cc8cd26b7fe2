"""Estimates a drive's poses from its clouds, with KISS-ICP."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from tqdm import tqdm

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID, UNITS_PER_M
from pc_perception.cloud.location import Location
from pc_perception.cloud.scan import Cloud
from pc_perception.errors import PerceptionError
from pc_perception.files.clouds import Clouds
from pc_perception.files.poses import line_of
from pc_perception.pipeline import InputSettings, Pipeline
from pc_perception.pipeline.sweep import Sweep
from pc_perception.segmenter import Segmenter

# KISS-ICP's voxels are a hundredth of the sensor's reach, which indoors is short.
_REACH_M = (10.0, 100.0)
_REACH_PERCENTILE = 99.5
# A drive in which none of so many clouds has a pose is taken to have none.
_CLOUDS_TO_WAIT_FOR_POSES = 50


def with_poses_found(
    clouds: Clouds, segmenter: Segmenter, settings: InputSettings
) -> tuple[Clouds, Array | None]:
    """The clouds as they are if they have poses. Otherwise with estimated ones, returned too.

    Those are (n, 4, 4), one for each of the input's clouds, malformed and empty ones included.
    """
    if any(cloud.location.is_fixed for cloud in islice(clouds, _CLOUDS_TO_WAIT_FOR_POSES)):
        return clouds, None
    pipeline = Pipeline(segmenter, **settings.model_dump())
    progress = tqdm(clouds, desc="estimating poses", unit="cloud", leave=False)
    found = {cloud.name: cloud.location for cloud in _with_estimated_poses(progress, pipeline)}
    poses = np.tile(np.eye(4), (len(clouds), 1, 1))
    for index, cloud in enumerate(clouds):
        if cloud.name in found:
            poses[line_of(cloud, index)] = found[cloud.name].matrix

    def iterate() -> Iterator[Cloud]:
        return (replace(each, location=found[each.name]) for each in clouds if each.name in found)

    return replace(clouds, iterate=iterate), poses


def _with_estimated_poses(clouds: Iterable[Cloud], pipeline: Pipeline) -> Iterator[Cloud]:
    """The world is the first cloud's frame, levelled."""
    try:
        from kiss_icp.config import KISSConfig
        from kiss_icp.kiss_icp import KissICP
    except ImportError as error:
        raise PerceptionError(
            "the clouds have no poses: record TF or odometry, give --poses, or install this "
            "package's [map] extra to estimate them"
        ) from error
    odometry = up = None
    for cloud in clouds:
        if not len(cloud.scan.records):
            continue
        up = up or pipeline.process_cloud(cloud).up
        points = Sweep.of_cloud(cloud, pipeline.settings).raw(up).encoded()
        xyz = points[points[:, 3] != INVALID, :3] / UNITS_PER_M
        if not len(xyz):
            continue
        if odometry is None:
            reach = np.percentile(np.linalg.norm(xyz, axis=1), _REACH_PERCENTILE)
            config = KISSConfig()
            config.data.deskew = False
            config.mapping.voxel_size = float(np.clip(reach, *_REACH_M)) / 100
            odometry = KissICP(config)
        odometry.register_frame(xyz, np.array([]))
        pose = odometry.last_pose.copy()
        pose[:3, :3] = pose[:3, :3] @ up.rotation
        yield replace(cloud, location=replace(Location.of_pose(pose), source="KISS-ICP"))
