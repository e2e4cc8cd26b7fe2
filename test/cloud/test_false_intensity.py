import numpy as np
import pytest

from pc_perception.cloud.beams import beams_of
from pc_perception.cloud.false_intensity import repeats_geometry
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.files.formats import read_scan


@pytest.mark.parametrize("source", ["LOAM", "ring", "CARLA", "range"])
def test_a_false_intensity_gives_the_labels_of_none(segmenter, xyz, source):
    distance = np.linalg.norm(xyz, axis=1)
    ring = beams_of(xyz)
    turned = np.arctan2(xyz[:, 1], xyz[:, 0]) / (2 * np.pi) % 1
    values = {
        "LOAM": ring + 0.1 * turned,
        "ring": ring.astype(np.uint8),
        "CARLA": np.exp(-0.004 * distance),
        "range": distance,
    }[source]
    assert (segmenter.segment(xyz, values).confidence == segmenter.segment(xyz).confidence).all()


def test_no_real_intensity_is_taken_for_false(data):
    paths = [*data.glob("scans/*"), *data.glob("train/unlabelled/*")]
    assert len(paths) > 30
    for path in paths:
        records = read_scan(path).records
        intensity = intensity_of(records)
        assert intensity is None or not repeats_geometry(xyz_of(records), intensity), path
