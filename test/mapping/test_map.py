import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML
from support import bags
from support.scenes import Oracle, road, steps, street_drive

from pc_perception.classes import CYCLE, PERSON, STREET, VEHICLE
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Scan
from pc_perception.files import pcd
from pc_perception.files.bags.content import serialise_content
from pc_perception.files.bags.topics import Topic
from pc_perception.files.bags.writer import write_bag
from pc_perception.files.formats import read_scan
from pc_perception.mapping.voxels import VoxelMap
from pc_perception.simulator.drive import Walker

SCANS = 11
ODOMETRY = "nav_msgs/msg/Odometry"


@pytest.fixture(scope="module")
def poses(tmp_path_factory):
    return street_drive(tmp_path_factory.mktemp("drives") / "drive", SCANS, speed=3)


def mapped(cli, source, *options):
    status, _, error = cli("map", source, "-o", "map.pcd", "--force", *options)
    assert status == 0, error
    return read_scan(Path("map.pcd")).records


def test_a_drive_becomes_one_thinned_cloud_without_its_moving_things(cli, poses):
    records = mapped(cli, poses.parent, "--poses", poses, "--voxel", 0.25)
    voxels = np.floor(np.stack([records[axis] for axis in "xyz"]) / 0.25)
    assert np.unique(voxels, axis=1).shape[1] == pytest.approx(len(records), rel=0.001)
    assert not np.isin(records["label"], [VEHICLE, CYCLE, PERSON]).any()
    x, y, _ = np.loadtxt(poses)[0].reshape(3, 4)[:, 3]
    on_the_walk = (np.abs(records["x"] - x - 7) < 0.4) & (np.abs(records["y"] - y + 0.3) < 0.8)
    assert records["z"][on_the_walk].max() < 0.4


def test_memory_grows_with_the_area_and_not_the_time():
    ((scan, pose),) = steps(road(), 1, walkers=[Walker((4, 0), (0, 0))])
    voxels, oracle, sizes = VoxelMap(STREET, 0.1), Oracle(), set()
    for _ in range(4):
        voxels.add(oracle.process(scan, pose), None)
        sizes.add(len(voxels.points().xyz))
    assert len(sizes) == 1
    assert voxels.points().xyz[:, 2].max() < 0.1


def test_every_source_of_poses_gives_the_same_map(cli, poses):
    shifts = np.loadtxt(poses)[:3, 3::4]
    Path("three").mkdir()
    with write_bag(Path("bag")) as writer:
        for index, (x, y, z) in enumerate(shifts):
            records = read_scan(poses.with_name(f"{index}.pcd")).records
            pcd.write(Path(f"three/{index}.pcd"), Scan(records))
            header = {"stamp": {"sec": index + 1}, "frame_id": "start"}
            pose = {"position": {"x": x, "y": y, "z": z}, "orientation": {"w": 1}}
            content = {"header": header, "child_frame_id": "base_link", "pose": {"pose": pose}}
            time_ns = (index + 1) * 10**9
            writer.write(Topic("/odom", ODOMETRY), time_ns, serialise_content(ODOMETRY, content))
            writer.write_scan(time_ns, records)
    np.savetxt("kitti.txt", np.loadtxt(poses)[:3])
    rows = [(k + 1, *shift, 0, 0, 0, 1) for k, shift in enumerate(shifts)]
    np.savetxt("tum.txt", rows, header="time x y z qx qy qz qw")
    expected = mapped(cli, "three", "--poses", "kitti.txt")
    for arguments in (("three", "--poses", "tum.txt"), ("bag", "--poses", "tum.txt"), ("bag",)):
        assert mapped(cli, *arguments).tobytes() == expected.tobytes(), arguments


def test_nav2s_files_are_read_as_its_map_server_reads_them(cli, poses):
    assert cli("map", poses.parent, "--poses", poses, "-o", "site.yaml")[0] == 0

    def grid(name):
        about = YAML(typ="safe").load(Path(name))
        occupancy = 1 - np.asarray(Image.open(about["image"]))[::-1] / 255
        known = [occupancy > about["occupied_thresh"], occupancy < about["free_thresh"]]
        return np.select(known, [100, 0], -1), about

    (cells, about), (mask, _) = grid("site.yaml"), grid("site_keepout.yaml")
    place = np.loadtxt(poses)[0].reshape(3, 4)[:2, 3] + (5, 0)
    column, line = ((place - about["origin"][:2]) / about["resolution"]).astype(int)
    assert (cells[line, column], mask[line, column]) == (0, 100)
    assert (set(cells.flat), set(mask.flat)) == ({-1, 0, 100}, {0, 100})
    assert "use --force" in cli("map", poses.parent, "--poses", poses, "-o", "site.yaml")[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 0 0 0 0 1 0 0 0 0 1 0", f"has 1 poses for {SCANS} clouds"),
        ("1 2 3", "not KITTI's 12 or TUM's 8"),
        ("2 0 0 0 0 1 0 0 0 0 1 0\n" * SCANS, "not rigid"),
    ],
)
def test_bad_poses_are_named(cli, poses, text, cause):
    Path("bad.txt").write_text(text)
    assert cause in cli("map", poses.parent, "--poses", "bad.txt", "-o", "map.pcd")[2]


def test_without_poses_or_kiss_icp_the_ways_to_get_them_are_named(cli, poses, monkeypatch):
    monkeypatch.setitem(sys.modules, "kiss_icp.config", None)
    assert "give --poses, or install" in cli("map", poses.parent, "-o", "map.pcd")[2]


def test_evaluate_scores_objects_and_steadiness(cli):
    Path("walk").mkdir()
    drive = steps(road(), 5, 1.0, [Walker((5, 0), (0, 1))])
    for index, (scan, _) in enumerate(drive):
        columns = {name: scan[name] for name in scan.dtype.names}
        instance = (scan["label"] == PERSON).astype(np.uint32)
        pcd.write(Path(f"walk/{index}.pcd"), Scan(from_columns(columns | {"instance": instance})))
    np.savetxt("poses.txt", [pose[:3].ravel() for _, pose in drive])
    options = ("--label-field", "label", "--poses", "poses.txt", "-o", "out")
    assert "id switches" in cli("evaluate", "walk", *options)[1]
    report = json.loads(Path("out/report.json").read_text())
    assert report["objects"] == {"person": {"true": 5, "recall": 100, "precision": 100}}
    assert (report["id_switches"], 0 <= report["flicker"] < 50) == (0, True)


def test_segment_adds_the_nodes_topics_to_its_bag(cli, tmp_path):
    ((scan, _),) = steps(road(), 1, walkers=[Walker((5, 0), (0, 1))])
    bags.write(tmp_path / "in", [scan], roll_deg=0)
    assert cli("segment", "in", "-o", "out", "--add", "tracks", "costmap", "markers")[0] == 0
    out = bags.read("out")
    (track,) = decode(out["/segmenter/tracks"][0][1])
    assert (track["label"], round(track["x"]), round(track["z"])) == (PERSON, 5, 1)
    grid = out["/segmenter/costmap"][0][1]
    assert (grid.header.frame_id, grid.data.max(), len(grid.data)) == ("base_link", 100, 400 * 400)
    assert "only a bag" in cli("segment", "in", "-o", "out.pcd", "--add", "tracks")[2]
