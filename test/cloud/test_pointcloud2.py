import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.layouts import INTENSITIES, LAYOUTS, driver_records, message_of

from pc_perception.classes import STREET
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.pointcloud2 import decode, describe
from pc_perception.cloud.records import label_records
from pc_perception.errors import CloudError

GRID = np.arange(45.0).reshape(15, 3) + 1


def grid(layout="ouster", **options):
    return driver_records(layout, GRID, np.arange(15), **options)


def labelled(records):
    labels = np.arange(len(records), dtype=np.uint8) % 10
    return label_records(records, labels, labels / np.float32(10), STREET)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_labels_and_keeps_its_bytes(segmenter, xyz, scan, layout):
    points, intensity = xyz[::6], (scan["intensity"][::6] * 255).round()
    sent = driver_records(layout, points, intensity)
    has_intensity = set(INTENSITIES) & set(sent.dtype.names)
    expected = segmenter.segment(points, intensity if has_intensity else None)
    records = decode(message_of(sent))
    result = segmenter.segment_records(records)
    assert (result.labels == expected.labels).all()
    out = label_records(records, result.labels, result.confidence, STREET)
    rows = out.view(np.uint8).reshape(len(out), -1)
    assert rows[:, : sent.itemsize].tobytes() == sent.view(np.uint8).tobytes()
    assert (out["label"] == expected.labels).all()
    assert (out["confidence"] == expected.confidence).all()


def test_an_organised_cloud_keeps_its_shape_and_order():
    out = labelled(decode(message_of(grid(), height=3)))
    about = describe(out, 3, dict)
    assert (about["height"], about["width"], about["row_step"]) == (3, 5, 5 * 60)
    assert about["fields"][-3:] == [
        {"name": "label", "offset": 48, "datatype": 6, "count": 1},
        {"name": "confidence", "offset": 52, "datatype": 7, "count": 1},
        {"name": "rgb", "offset": 56, "datatype": 7, "count": 1},
    ]
    assert (xyz_of(out) == GRID).all()
    assert out["rgb"].view(np.uint32)[9] == 0xFFFF2D2D


@pytest.mark.parametrize("row_step", [0, 5])
def test_a_row_step_that_is_unset_or_counts_points(row_step):
    assert (xyz_of(decode(message_of(grid(), height=3, row_step=row_step))) == GRID).all()


def test_padding_after_each_row():
    data = np.pad(grid().view(np.uint8).reshape(3, -1), ((0, 0), (0, 7))).tobytes()
    assert (xyz_of(decode(message_of(grid(), 3, data=data, row_step=247))) == GRID).all()


def test_big_endian():
    records = decode(message_of(grid("velodyne", order=">")))
    assert (xyz_of(records) == GRID).all()
    assert records["intensity"].tolist() == list(range(15))


def test_fields_with_our_names_are_kept_aside():
    twice = labelled(labelled(labelled(grid("realsense"))))
    assert len(set(twice.dtype.names)) == 4 + 9
    assert labelled(grid("realsense"))["input_rgb"].tobytes() == grid("realsense")["rgb"].tobytes()


@pytest.mark.parametrize("changes", [{}, {"fields": [], "point_step": 0, "height": 0}])
def test_an_empty_cloud_has_the_usual_fields(changes):
    message = message_of(grid("robosense, carla")[:0])
    vars(message).update(changes)
    names = labelled(decode(message)).dtype.names
    assert names == ("x", "y", "z", "intensity", "label", "confidence", "rgb")


def test_an_intensity_of_zeros_gives_way_to_reflectivity():
    records = grid()
    records["intensity"] = 0
    assert intensity_of(records).tolist() == list(range(15))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m: setattr(m, "data", m.data[:-1]), "too short: 719 bytes"),
        (lambda m: m.fields.pop(0), "no 'x' field"),
        (lambda m: setattr(m.fields[3], "offset", 45), "'intensity' at offset 45 runs past"),
        (lambda m: setattr(m.fields[3], "datatype", 0), "unknown datatype 0"),
        (lambda m: setattr(m.fields[3], "name", "x"), "two fields named 'x'"),
        (lambda m: setattr(m.fields[0], "count", 2), "one number per point"),
        (lambda m: setattr(m, "width", 2**31), "the limit is"),
        (lambda m: setattr(m, "width", 0), "yet holds 720 bytes"),
    ],
)
def test_a_malformed_message_names_its_cause(spoil, cause):
    spoil(message := message_of(grid()))
    with pytest.raises(CloudError, match=cause):
        decode(message)


@settings(max_examples=300)
@given(st.lists(st.integers(0, 70) | st.sampled_from([240, 2**32 - 1]), min_size=7, max_size=7))
def test_any_header_is_decoded_whole_or_refused(numbers):
    message = message_of(grid())
    message.height, message.width, message.point_step, message.row_step = numbers[:4]
    message.fields[4].offset, message.fields[4].count, message.fields[4].datatype = numbers[4:]
    try:
        records = decode(message)
    except CloudError:
        return
    assert len(labelled(records)) == message.height * message.width
