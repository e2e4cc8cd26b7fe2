"""Which way is up and which points are real, as bags and files say it."""

from pathlib import Path

import laspy
import numpy as np
import pytest
from support import bags
from support.turning import agreement, as_seen_by

from pc_perception import Pipeline
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.cloud.scan import Scan
from pc_perception.files import pcd
from pc_perception.files.formats import read_scan

MOUNT = (0, 25, 0)
START = bags.START_NS
MS = 10**6


@pytest.fixture
def pitched(plain):
    return as_seen_by(plain, MOUNT)


def segmented(cli, source, *options, topic="/lidar"):
    status, out, error = cli("segment", source, "-o", "out", *options)
    assert status == 0, error
    return bags.labels_in("out", topic), out


@pytest.mark.parametrize(
    ("space", "base"), [("/robot1", "base_link"), ("", "robot1/base_link"), ("", "base_footprint")]
)
def test_tf_in_a_namespace_or_with_another_root(cli, tmp_path, pitched, labels, space, base):
    mount = bags.Tf(f"{space}/tf_static", START, [(base, "lidar", MOUNT)])
    bags.write(tmp_path / "in", [pitched], topics=[f"{space}/lidar"], tf=[mount])
    (found,), out = segmented(cli, "in", topic=f"{space}/lidar")
    assert agreement(found, labels) > 0.99
    assert f"levelled by: tf into {base}" in out


def test_a_misspelt_frame_is_an_error_that_lists_the_frames(cli, tmp_path, plain):
    bags.write(tmp_path / "in", [plain[:99]], roll_deg=0)
    for option in ("--base-frame", "--fixed-frame"):
        status, _, error = cli("segment", "in", "-o", "out", option, "base_lnk")
        assert (status, "'base_lnk'; its frames are base_link, lidar" in error) == (1, True)


def test_the_parts_of_a_ros1_recording_are_one(cli, tmp_path, upside_down, labels):
    (tmp_path / "in").mkdir()
    bags.write(tmp_path / "in/2026-05-01-10-00-00_0", [upside_down], "ros1", roll_deg=180)
    bags.write(tmp_path / "in/2026-05-01-10-01-00_1", [upside_down], "ros1")
    found, _ = segmented(cli, "in")
    assert [agreement(one, labels) > 0.999 for one in found] == [True, True]


def test_a_mount_that_comes_just_after_the_first_cloud(cli, tmp_path, pitched):
    mount = bags.Tf("/tf", START + 10 * MS, [("base_link", "lidar", MOUNT)])
    bags.write(tmp_path / "in", [pitched] * 2, tf=[mount])
    (first, second), _ = segmented(cli, "in")
    assert (first == second).all()


@pytest.mark.parametrize("frame", ["odom", "base_link"])
def test_a_pitched_robots_cloud_ends_up_level_in_either_frame(
    cli, tmp_path, plain, pitched, labels, frame
):
    stamp = bags.FIRST_STAMP_S * 10**9
    poses = [
        bags.Tf("/tf", START + k * MS, [("odom", "base_link", (0, 25 + 5 * k, 0))], stamp + k * MS)
        for k in (-1, 1)
    ]
    bags.write(tmp_path / "in", [plain if frame == "odom" else pitched], tf=poses, frame=frame)
    (found,), out = segmented(cli, "in")
    assert agreement(found, labels) > 0.99
    assert "tf into odom" in out


def test_a_wrong_transform_is_told(cli, tmp_path, upside_down):
    bags.write(tmp_path / "in", [upside_down], roll_deg=0)
    assert "tf into base_link disagrees with the cloud's ground" in segmented(cli, "in")[1]
    assert cli("evaluate", "in", "-o", "report")[0] == 0
    assert "disagrees" in (tmp_path / "report/report.html").read_text()


def test_a_pcds_viewpoint_levels_it(cli, tmp_path, plain, labels):
    pcd.write(path := tmp_path / "in.pcd", Scan(as_seen_by(plain, (90, 0, 0))))
    header = b"VIEWPOINT 0 0 0 0.70710678 0.70710678 0 0"
    lines = [header if x.startswith(b"VIEWPOINT") else x for x in path.read_bytes().split(b"\n")]
    path.write_bytes(b"\n".join(lines))
    assert "levelled by: viewpoint" in cli("segment", "in.pcd", "-o", "out.label")[1]
    assert agreement(np.fromfile("out.label", "<u4"), labels) > 0.99


def write_las(path, xyz, **fields):
    las = laspy.create(point_format=6)
    las.header.scales = np.full(3, 0.001)
    las.x, las.y, las.z = xyz.T.astype(float)  # float32 would round to other millimetres
    for name, values in fields.items():
        las[name] = values
    las.write(path)


@pytest.mark.parametrize("output", ["out.las", "out.pcd"])
@pytest.mark.parametrize(
    ("field", "value"), [("withheld", 1), ("classification", 7), ("classification", 18)]
)
def test_withheld_and_noise_points_change_no_other(cli, xyz, output, field, value):
    write_las("clean.las", xyz)
    marks = np.repeat(np.uint8([0, value]), [len(xyz), len(xyz[::9])])
    write_las("in.las", np.vstack([xyz, xyz[::9] - (0, 0, 2)]), **{field: marks})
    assert cli("segment", "clean.las", "-o", "clean.label")[0] == 0
    assert cli("segment", "in.las", "-o", output)[0] == 0
    found = read_scan(Path(output)).records["label"]
    assert (found[len(xyz) :] == 255).all()
    assert (found[: len(xyz)] == np.fromfile("clean.label", "<u4")).all()


def test_a_las_with_class_numbers_of_its_own_has_no_noise(cli, xyz):
    write_las("in.las", xyz, classification=np.resize(np.uint8([7, 41]), len(xyz)))
    assert cli("segment", "in.las", "-o", "out.label")[0] == 0
    assert (np.fromfile("out.label", "<u4") != 255).all()


@pytest.mark.parametrize("output", ["out.las", "out.pcd"])
def test_units_are_checked_on_every_path(cli, xyz, output):
    write_las("in.las", xyz * 1000)
    assert "millimetres" in cli("segment", "in.las", "-o", output)[1]
    assert (
        "millimetres" not in cli("segment", "in.las", "-o", output, "--force", "--units", "mm")[1]
    )


@pytest.mark.parametrize("output", ["out.pcd", "out.las", "out"])
def test_a_filter_writes_what_it_keeps(cli, segmenter, xyz, output):
    write_las("in.las", xyz)
    stored = xyz_of(read_scan(Path("in.las")).records)
    kept = Pipeline(segmenter).process(stored).kept("obstacles")
    assert cli("segment", "in.las", "-o", output, "--filter", "obstacles")[0] == 0
    if output == "out":
        records = decode(bags.read("out")["/points"][0][1])
    else:
        records = read_scan(Path(output)).records
    assert 0 < kept.sum() < len(kept)
    np.testing.assert_allclose(xyz_of(records), stored[kept], atol=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("-o", "out.label", "--filter", "static"), "takes no filter"),
        (("-o", "out.pcd", "--filter", "obstacle"), "built in are static, obstacles"),
        (("-o", "out.pcd", "--ground-height", 0.1), "add --filter"),
    ],
)
def test_a_filter_that_cannot_be_is_named(cli, plain, options, cause):
    plain.tofile("in.bin")
    assert cause in cli("segment", "in.bin", *options)[2]
