"""The node with real tf2_msgs and Livox types, which `make test-messages` generates."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import bags
from support.ros import PATIENCE_S, running_node
from support.turning import agreement, as_seen_by

from pc_perception.cloud.mount import quaternion_from_rotation, rotation_from_rpy
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.ros.clients.client import stamped_message
from pc_perception.ros.messages import message_type
from pc_perception.ros.qos import tf_qos

pytestmark = pytest.mark.messages
SECOND = 10**9


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    inputs = {"inputs": ["points", "livox", "spaced"], "input.spaced.topic": "robot1/lidar/points"}
    with running_node(tmp_path_factory.mktemp("node"), inputs) as node:
        yield node
    assert "Traceback" not in node.log


def tf_publisher(node, topic):
    kind = message_type(bags.TF)
    publisher = node.client.node.create_publisher(kind, topic, tf_qos(topic))
    assert node.client.wait(PATIENCE_S, publisher.get_subscription_count)
    node.client.wait(0.5)

    def publish(parent, child, rpy, stamp_ns):
        stamped = message_type("geometry_msgs/msg/TransformStamped")(child_frame_id=child)
        stamped.header.frame_id = parent
        stamped.header.stamp.sec, stamped.header.stamp.nanosec = divmod(stamp_ns, SECOND)
        turn = stamped.transform.rotation
        turn.x, turn.y, turn.z, turn.w = quaternion_from_rotation(rotation_from_rpy(*rpy)).tolist()
        publisher.publish(kind(transforms=[stamped]))
        node.client.wait(0.2)

    return publish


@pytest.mark.parametrize(
    ("topic", "name", "space"),
    [("points", "points", ""), ("robot1/lidar/points", "spaced", "/robot1")],
)
def test_a_static_mount_levels_a_cloud_on_another_clock(
    node, upside_down, labels, topic, name, space
):
    publish = tf_publisher(node, f"{node.namespace}{space}/tf_static" if space else "/tf_static")
    publish(f"{name}/base_link", f"{name}/lidar", (180, 0, 0), 1_800_000_000 * SECOND)
    port = node.port(topic, f"{name}/labeled")
    answer = port.ask(upside_down, frame=f"{name}/lidar")
    status = port.status()
    port.close()
    assert agreement(decode(answer)["label"], labels) > 0.999
    assert (status["levelled_by"], status["levelled_into"]) == ("tf", f"{name}/base_link")


def test_a_moving_pose_is_interpolated_and_a_late_one_stalls_nothing(node, plain, labels):
    publish = tf_publisher(node, "/tf")
    port = node.port("points", "points/labeled")
    publish("odom", "body", (0, 10, 0), 50 * SECOND)
    publish("odom", "body", (0, 40, 0), 50 * SECOND + SECOND // 10)
    for pitch, stamp_ns in ((25, 50 * SECOND + SECOND // 20), (40, 50 * SECOND + SECOND // 5)):
        answer = port.ask(stamped_message(as_seen_by(plain, (0, pitch, 0)), stamp_ns, "body"))
        assert agreement(decode(answer)["label"], labels) > 0.99
    assert port.status()["levelled_into"] == "odom"

    publish("body", "odom", (0, 0, 0), 51 * SECOND)
    answer = port.ask(stamped_message(plain, 51 * SECOND, "body"))
    assert (decode(answer)["label"] == labels).all()
    assert port.status(until=lambda status: "TF has a loop" in status["message"])["level"] == 1
    port.close()


def test_livox_custom_messages_are_found_and_labelled(node, plain, segmenter):
    kind, point = (message_type(f"livox_ros_driver2/msg/Custom{name}") for name in ("Msg", "Point"))
    message = kind(point_num=len(plain[::4]))
    message.header.frame_id = "livox_frame"
    message.points = [
        point(x=x, y=y, z=z, reflectivity=int(255 * level))
        for x, y, z, level in plain[::4].tolist()
    ]
    heard = []
    client = node.client
    client.listen(f"{node.namespace}/segmenter/livox/labeled", heard.append)
    publisher = client.node.create_publisher(kind, f"{node.namespace}/livox", 1)
    client.connect(publisher, PATIENCE_S)
    publisher.publish(message)
    assert client.wait(PATIENCE_S, lambda: heard)
    records = decode(heard[0])
    assert heard[0].header == message.header
    assert (records["z"] == plain["z"][::4]).all()
    assert (records["label"] == segmenter.segment_records(records).labels).all()


def test_a_moving_robots_bag_gives_the_same_live_and_offline(cli, tmp_path, scan):
    pitches = (10, 30, -20)
    poses = [
        bags.Tf(
            "/tf",
            bags.START_NS + k * bags.PERIOD_NS + side,
            [("odom", "lidar", (0, pitch + side / 10**6, 20 * k))],
            (bags.FIRST_STAMP_S + k) * SECOND + side,
        )
        for k, pitch in enumerate(pitches)
        for side in (-5 * 10**6, 5 * 10**6)
    ]
    clouds = [as_seen_by(scan[::4], (0, pitch, 0)) for pitch in pitches]
    bags.write(tmp_path / "bag", clouds, tf=poses)
    for name, options in (("offline", ()), ("live", ("--live",))):
        assert cli("evaluate", "bag", "--label-field", "label", "-o", name, *options)[0] == 0
    offline, live = (json.loads(Path(n, "report.json").read_text()) for n in ("offline", "live"))
    assert (offline["levelled_by"], live["levelled_by"]) == ({"tf into odom": 3}, {"tf": 3})
    assert np.array_equal(*(r["scores"]["confusion"]["matrix"] for r in (offline, live)))
