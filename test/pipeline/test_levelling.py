from contextlib import ExitStack

import numpy as np
import pytest
from support.turning import agreement, as_seen_by, tilt_left_deg

from pc_perception import Pipeline
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.location import Location
from pc_perception.cloud.mount import rotation_from_rpy
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.files.clouds import InputOptions, open_clouds
from pc_perception.files.formats import read_scan
from pc_perception.simulator import PLACES, simulate

MOUNTS = [(180, 0, 0), (0, 40, 0), (0, 165, 0), (90, 0, 0), (-90, 0, -90), (15, 0, 30)]


def pose_of(rpy):
    pose = np.eye(4)
    pose[:3, :3] = rotation_from_rpy(*rpy)
    return pose


def process(pipeline, records, **options):
    return pipeline.process(xyz_of(records), records["intensity"], **options)


@pytest.mark.parametrize("rpy", MOUNTS)
def test_a_turned_cloud_levels_itself(segmenter, plain, labels, rpy):
    frame = process(Pipeline(segmenter), as_seen_by(plain, rpy))
    assert (frame.up.source, frame.doubts) == ("cloud", [])
    assert tilt_left_deg(frame, rpy) < 3
    assert agreement(frame.labels, labels) > 0.8


def test_an_inverted_sensor_on_a_slight_slope_gives_the_upright_labels(segmenter, plain):
    sloping = as_seen_by(plain, (0, 1.5, 0))
    upright = process(Pipeline(segmenter), sloping)
    inverted = process(Pipeline(segmenter), as_seen_by(sloping, (180, 0, 0)))
    assert (inverted.labels == upright.labels).all()


def test_a_house_front_is_not_taken_for_the_ground(segmenter, data):
    records = read_scan(data / "val/pandaset/scene003_03_pandar64.laz").records
    for pitch in (-100, -112, -125):
        frame = process(Pipeline(segmenter), as_seen_by(records, (0, pitch, 0)))
        assert tilt_left_deg(frame, (0, pitch, 0)) < 4


@pytest.mark.parametrize("place", PLACES)
def test_an_upright_cloud_is_never_turned(segmenter, place):
    for seed, (sensor, height_m) in enumerate(
        [("mid360", 0.4), ("mid360", 1.7), ("spinning16", 1)]
    ):
        frame = process(Pipeline(segmenter), simulate(seed, sensor, height_m, place))
        assert (frame.up.source, frame.doubts) == ("nothing", [])


def test_the_answer_is_kept_until_it_stops_fitting(segmenter, plain):
    pipeline = Pipeline(segmenter)
    inverted = as_seen_by(plain, (180, 0, 0))
    first = process(pipeline, inverted).up.rotation
    assert (process(pipeline, inverted[:150]).up.rotation == first).all()
    assert tilt_left_deg(process(pipeline, as_seen_by(plain, (0, 40, 0))), (0, 40, 0)) < 3
    assert process(pipeline, plain).up.source == "nothing"


@pytest.mark.parametrize("change", [{"stamp_s": 1.0}, {"stamp_s": 9.0, "frame_id": "other"}])
def test_a_jump_back_or_a_new_frame_starts_afresh(segmenter, upside_down, change):
    pipeline = Pipeline(segmenter)
    assert process(pipeline, upside_down, stamp_s=5.0).up.source == "cloud"
    assert process(pipeline, upside_down[:150], **change).up.source == "nothing"


def test_the_mounts_angles_come_before_a_pose(segmenter, upside_down, labels):
    by_pose = process(Pipeline(segmenter), upside_down, pose=pose_of((180, 0, 0)))
    pipeline = Pipeline(segmenter, mount_rpy_deg=(180, 0, 0))
    by_angles = process(pipeline, upside_down, pose=pose_of((0, 30, 0)))
    assert (by_pose.up.source, by_angles.up.source) == ("pose", "mount_rpy_deg")
    assert min(agreement(frame.labels, labels) for frame in (by_pose, by_angles)) > 0.999


@pytest.mark.parametrize(("is_proven", "source"), [(True, "tf"), (False, "cloud")])
def test_a_clash_with_tf_is_told_and_only_an_unproven_frame_gives_way(
    segmenter, plain, is_proven, source
):
    location = Location(np.eye(4), "somewhere", is_fixed=True, is_proven=is_proven)
    pipeline = Pipeline(segmenter)
    for _ in range(3):
        frame = pipeline.process_cloud(
            Cloud(Scan(as_seen_by(plain, (0, 40, 0))), location=location)
        )
        assert frame.up.source == source
        assert "tf into somewhere disagrees with the cloud's ground" in frame.doubts[0].text


def test_an_optical_frame_is_known_by_its_name_even_indoors(segmenter):
    room = as_seen_by(simulate(1, "forward", 0.8, "rooms"), (-90, 0, -90))
    frame = process(Pipeline(segmenter), room, frame_id="camera_depth_optical_frame")
    assert tilt_left_deg(frame, (-90, 0, -90)) < 0.01


def test_no_real_upright_scan_is_turned_or_doubted(segmenter, data):
    bags = [path for path in (data / "bags").iterdir() if "packets" not in path.name]
    for path in [*(data / "scans").iterdir(), *bags, data / "val/people_vlp16/000.laz"]:
        with ExitStack() as stack:
            cloud = next(iter(open_clouds(path, InputOptions(), stack)))
            frame = Pipeline(segmenter).process_cloud(cloud)
        assert (frame.up.source != "cloud", frame.doubts) == (True, []), path.name


@pytest.mark.parametrize("name", ["semantickitti", "nuscenes", "pandaset"])
def test_real_scans_are_levelled_however_they_are_turned(segmenter, data, name):
    angles = np.random.default_rng(0).uniform(-180, 180, (7, 3))
    for cloud, rpy in zip(
        open_clouds(data / "val" / name, InputOptions(), ExitStack()), angles, strict=False
    ):
        frame = process(Pipeline(segmenter), as_seen_by(cloud.scan.records, rpy))
        assert tilt_left_deg(frame, rpy) < 4
