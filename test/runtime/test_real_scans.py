"""The default model on real scans, which are not part of the repository."""

from contextlib import ExitStack

import numpy as np
import pytest

from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.mount import Mount, rotation_from_rpy
from pc_perception.evaluation.metrics import Confusion
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions, open_clouds
from pc_perception.files.datasets import labelled_clouds


@pytest.mark.parametrize(("name", "least"), [("semantickitti", 62), ("nuscenes", 70)])
def test_scores(segmenter, data, name, least):
    class_map = ClassMap.load(name)
    confusion = Confusion(segmenter.classes, class_map.score_groups)
    for cloud in labelled_clouds(data / "val" / name, InputOptions(), ExitStack(), None):
        labels = segmenter.segment_records(cloud.scan.records).labels
        confusion.add(class_map.class_sets(cloud.ids, segmenter.classes), labels)
    assert confusion.miou >= least


def first_cloud(path):
    with ExitStack() as stack:
        return next(iter(open_clouds(path, InputOptions(), stack))).scan.records


def test_an_ousters_walls_are_no_ground_with_its_intensity_or_without(segmenter, data):
    records = first_cloud(data / "bags" / "ouster_os1_64_ros1.mcap")
    xyz = xyz_of(records)
    valid = xyz.any(axis=1)
    for labels in (segmenter.segment_records(records).labels, segmenter.segment(xyz).labels):
        assert ((labels == 255) == ~valid).all()
        assert np.mean(labels[valid & (xyz[:, 2] > 0)] <= 2) < 0.05


def test_an_ousters_street_is_ground_below_and_trees_above(segmenter, data):
    records = first_cloud(data / "scans" / "ouster64_organised_ascii.pcd")
    xyz, labels = xyz_of(records), segmenter.segment_records(records).labels
    near = (labels != 255) & (np.hypot(xyz[:, 0], xyz[:, 1]) < 15)
    height = xyz[:, 2] - np.percentile(xyz[near, 2], 20)
    assert np.mean(labels[near & (height < 0.05)] <= 2) > 0.9
    assert np.mean(labels[near & (height > 2.5)] == segmenter.class_names.index("vegetation")) > 0.8


@pytest.mark.parametrize(
    "name",
    ["bags/ouster_os1_64_ros1.mcap", "scans/velodyne_vlp16_xyzircaedt.pcd",
     "scans/velodyne_hdl32.ply", "scans/mid360_corridor.laz"],
)  # fmt: skip
def test_rooms_hold_nothing_of_a_street(segmenter, data, name):
    records = first_cloud(data / name)
    outdoors = segmenter.classes.ids(["road", "terrain", "fence", "vegetation", "vehicle", "cycle"])
    shares = []
    for yaw_deg in range(0, 360, 44):  # one heading can be lucky
        labels = segmenter.segment_records(records, Mount(rotation_from_rpy(0, 0, yaw_deg))).labels
        shares.append(np.isin(labels[labels != 255], outdoors).mean())
    assert max(shares[0], np.mean(shares)) < 0.03


def test_people_beside_the_robot_are_people(segmenter, data):
    records = first_cloud(data / "scans" / "campus_people_close.laz")
    xyz, labels = xyz_of(records), segmenter.segment_records(records).labels
    bodies = (labels != 255) & (np.hypot(xyz[:, 0], xyz[:, 1]) < 1.6) & (xyz[:, 2] > 0)
    assert np.mean(labels[bodies] == segmenter.class_names.index("person")) > 0.9
