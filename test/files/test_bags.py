import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from support import bags
from support.layouts import message_of

from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.files.bags import Bag
from pc_perception.files.bags.writer import serialise_cloud


@pytest.mark.parametrize("form", bags.FORMS)
def test_each_form_keeps_its_other_topics_and_times(cli, tmp_path, upside_down, labels, form):
    source = bags.write(tmp_path / "in", [upside_down] * 2, form, roll_deg=180)
    assert cli("segment", source, "-o", "out")[0] == 0
    out = bags.read(tmp_path / "out")
    assert [(t - bags.START_NS, m.data) for t, m in out["/note"]] == [
        (1, "note 0"),
        (200_000_001, "note 1"),
    ]
    assert out["/tf_static"][0][1].transforms[0].child_frame_id == "lidar"
    assert [(t - bags.START_NS, m.header.stamp.sec) for t, m in out["/lidar"]] == [
        (0, 614),
        (200_000_000, 615),
    ]
    assert all(np.mean(found == labels) > 0.999 for found in bags.labels_in(tmp_path / "out"))


def test_an_inverted_sensor_without_tf_is_levelled_by_its_cloud_or_by_angles(
    cli, tmp_path, upside_down, labels
):
    bags.write(tmp_path / "in", [upside_down])
    assert "levelled by: cloud" in cli("segment", "in", "-o", "a.label")[1]
    out = cli("segment", "in", "-o", "b.label", "--mount-rpy", 180, 0, 0)[1]
    assert "levelled by: mount_rpy_deg" in out
    assert np.mean(np.fromfile("a.label", "<u4") == labels) > 0.8
    assert np.mean(np.fromfile("b.label", "<u4") == labels) > 0.999


def test_several_cloud_topics_need_a_choice(cli, tmp_path, plain):
    bags.write(tmp_path / "in", [plain[:99]], topics=("/front", "/rear"))
    assert "choose one of /front, /rear" in cli("segment", "in", "-o", "out")[2]
    assert cli("segment", "in", "-o", "out", "--topic", "rear")[0] == 0
    out = bags.read(tmp_path / "out")
    assert [len(out[topic][0][1].fields) for topic in ("/front", "/rear")] == [4, 7]


def test_a_malformed_cloud_is_copied_as_it_is(cli, tmp_path, plain):
    bags.write(tmp_path / "in", [plain[:99], message_of(plain[:99], width=100), plain[:0]])
    status, out, _ = cli("segment", "in", "-o", "out")
    assert status == 0
    assert "too short" in out
    assert [len(m.fields) for _, m in bags.read(tmp_path / "out")["/lidar"]] == [7, 4, 7]


@pytest.mark.parametrize("form", ["sqlite", "mcap", "ros1", "ros1-mcap"])
def test_a_bag_that_was_cut_off_gives_what_survives(cli, tmp_path, plain, form):
    source = bags.write(tmp_path / "in", [plain] * 8, form)
    if source.is_dir():
        (source / "metadata.yaml").unlink()
        (file,) = source.iterdir()
        file = file.rename(source / f"in_0{file.suffix}")
    else:
        file = source
    content = file.read_bytes()[: file.stat().st_size * 7 // 10]
    file.write_bytes(content)
    status, out, _ = cli("segment", source, "-o", "out")
    assert status == 0
    assert "cut off" in out
    assert 3 <= len(bags.labels_in(tmp_path / "out")) <= 5
    assert file.read_bytes() == content


def test_a_killed_recorders_journal_is_read(tmp_path, plain):
    source = bags.write(tmp_path / "in", [plain[:99]] * 2)
    with closing(sqlite3.connect(source / "in.db3")) as database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute(
            "INSERT INTO messages (topic_id, timestamp, data)"
            " SELECT topic_id, timestamp + 1000000000, data FROM messages"
        )
        database.execute("ANALYZE")
        database.commit()
        shutil.copytree(source, tmp_path / "killed")
    with Bag(tmp_path / "killed") as bag:
        assert len(list(bag.messages(["/lidar"]))) == 4


def test_split_files_are_read_in_numerical_order(tmp_path, plain):
    (tmp_path / "in").mkdir()
    for number in (10, 2):
        part = bags.write(tmp_path / f"part{number}", [plain[:number]])
        next(part.glob("*.db3")).rename(tmp_path / "in" / f"in_{number}.db3")
    with Bag(tmp_path / "in") as bag:
        first, second = (len(data) for *_, data in bag.messages(["/lidar"]))
    assert second - first == 8 * 16


def test_a_path_with_uri_characters(cli, tmp_path, plain):
    bags.write(tmp_path / "in", [plain[:99]]).rename(tmp_path / "run #1 50%")
    assert cli("segment", "run #1 50%", "-o", "out #1")[0] == 0
    with Bag(tmp_path / "out #1") as bag:
        assert bag.count("/lidar") == 1


@pytest.mark.parametrize(
    ("name", "clouds"),
    [("hesai32_ros2", 1), ("luminar_ros1.bag", 5), ("ouster_os1_64_ros1.mcap", 2)],
)
def test_real_bags(cli, data, tmp_path, name, clouds):
    assert cli("segment", data / "bags" / name, "-o", "out")[0] == 0
    with Bag(data / "bags" / name) as before, Bag(tmp_path / "out") as after:
        assert after.topics == before.topics
        assert len(bags.labels_in(tmp_path / "out", after.cloud_topic())) == clouds


def test_a_real_bag_without_definitions_or_clouds(cli, data):
    error = cli("segment", data / "bags" / "vlp16_packets_only_ros2", "-o", "out")[2]
    assert "holds no PointCloud2 clouds" in error
    assert "velodyne_msgs/msg/VelodyneScan" in error


@pytest.mark.parametrize("compression", [CompressionType.NONE, CompressionType.ZSTD])
def test_a_damaged_chunk_costs_only_its_own_messages(cli, tmp_path, plain, compression):
    with (path := tmp_path / "in.mcap").open("wb") as file:
        writer = McapWriter(file, chunk_size=1000, compression=compression)
        writer.start("ros2")
        channel = writer.register_channel(
            "/lidar", "cdr", writer.register_schema(bags.CLOUD, "ros2msg", b"")
        )
        for index in range(5):
            data = serialise_cloud(Cloud(Scan(plain), "lidar", index))
            writer.add_message(channel, index // 2, bytes(data), 0)
        writer.finish()
    content = bytearray(path.read_bytes())
    start = len(content) * 7 // 10
    content[start : start + 4096] = bytes(4096)
    path.write_bytes(content)
    assert "1 of 5 chunks are damaged" in cli("segment", path, "-o", "out")[1]
    assert [m.header.stamp.nanosec for _, m in bags.read("out")["/lidar"]] == [0, 1, 2, 4]
