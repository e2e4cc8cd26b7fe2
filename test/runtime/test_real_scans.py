"""The default model on real scans, which are not part of the repository."""

from contextlib import ExitStack

import numpy as np
import pytest

from pc_perception.cloud.fields import xyz_of
from pc_perception.evaluation.metrics import Confusion
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions, open_clouds
from pc_perception.files.datasets import labelled_clouds


@pytest.mark.parametrize(("name", "least"), [("semantickitti", 54), ("nuscenes", 70)])
def test_scores(segmenter, data, name, least):
    class_map = ClassMap.load(name)
    confusion = Confusion(segmenter.classes, class_map.score_groups)
    for cloud in labelled_clouds(data / "val" / name, InputOptions(), ExitStack(), None):
        labels = segmenter.segment_records(cloud.scan.records).labels
        confusion.add(class_map.class_sets(cloud.ids, segmenter.classes), labels)
    assert confusion.miou >= least


def test_an_ouster_room_is_floor_and_walls_with_its_intensity_and_without(segmenter, data):
    with ExitStack() as stack:
        path = data / "bags" / "ouster_os1_64_ros1.mcap"
        records = next(iter(open_clouds(path, InputOptions(), stack))).scan.records
    xyz = xyz_of(records)
    valid = xyz.any(axis=1)
    high = valid & (xyz[:, 2] > np.percentile(xyz[valid, 2], 2) + 0.6)
    for labels in (segmenter.segment_records(records).labels, segmenter.segment(xyz).labels):
        assert ((labels == 255) == ~valid).all()
        assert np.mean(labels[high] <= 2) < 0.05
        assert np.bincount(labels[high]).argmax() == segmenter.class_names.index("building")
