"""The node with real tf2_msgs, vision_msgs and Livox types, from `make test-messages`."""

import json
from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from support import bags
from support.ros import PATIENCE_S, running_node
from support.scenes import road
from support.turning import agreement, as_seen_by

from pc_perception import Pipeline
from pc_perception.classes import PERSON
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.mount import quaternion_from_rotation, rotation_from_rpy
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.files.bags.content import serialise_content
from pc_perception.pipeline.products import LABEL_INFO_TYPE, PRODUCTS
from pc_perception.ros.clients.client import stamped_message
from pc_perception.ros.messages import message_of, message_type
from pc_perception.ros.qos import LATCHED, tf_qos
from pc_perception.simulator import SENSORS
from pc_perception.simulator.returns import Faults
from pc_perception.simulator.scans import scan_of
from pc_perception.simulator.things import people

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


def test_every_topic_of_the_surroundings_comes_for_two_inputs_as_one(node):
    publish = tf_publisher(node, "/tf")
    site = road()
    for x in (-4, 4):
        site.stand(people.walking(site.dice), x, 0, 1)
    scan = scan_of(site, SENSORS["ouster64"], 1.0, np.eye(3), Faults())
    heard = {name: [] for name in PRODUCTS}
    for name, product in PRODUCTS.items():
        topic = f"{node.namespace}/segmenter/{name}"
        node.client.node.create_subscription(
            message_type(product.type_name), topic, heard[name].append, 5
        )
    ports = [node.port(topic, None) for topic in ("points", "robot1/lidar/points")]
    for port, frame, half in zip(
        ports, ("ahead", "behind"), (scan["x"] > 0, scan["x"] < 0), strict=True
    ):
        publish("map", frame, (0, 0, 0), 90 * SECOND)
        count = len(heard["costmap"])
        port.send(stamped_message(scan[half], 90 * SECOND, frame))
        assert node.client.wait(PATIENCE_S, lambda n=count: all(len(h) > n for h in heard.values()))

    tracks = decode(heard["tracks"][-1])
    assert sorted(tracks["x"][tracks["label"] == PERSON].round()) == [-4, 4]
    objects = heard["objects"][-1]
    assert objects.header.frame_id == "map"
    assert [int(one.id) for one in objects.detections] == tracks["id"].tolist()
    assert objects.detections[0].bbox.size.z == pytest.approx(tracks["height"][0])
    assert f"person {tracks['id'][0]}" in [marker.text for marker in heard["markers"][-1].markers]
    grid = heard["costmap"][-1]
    cells = np.reshape(grid.data, (grid.info.height, grid.info.width))
    assert (cells[195:205, 155:165].max(), cells[195:205, 235:245].max()) == (100, 100)
    assert (grid.info.origin.position.x, cells[0, 0]) == (-20, -1)


def test_label_info_is_latched(node):
    heard = []
    topic = f"{node.namespace}/segmenter/label_info"
    node.client.node.create_subscription(
        message_type(LABEL_INFO_TYPE), topic, heard.append, LATCHED
    )
    assert node.client.wait(PATIENCE_S, lambda: heard)
    assert (heard[0].class_map[9].class_id, heard[0].class_map[9].class_name) == (9, "person")


def test_the_bags_vision_messages_are_those_of_the_generated_types(segmenter):
    site = road()
    site.stand(people.walking(site.dice), 4, 0, 1)
    scan = scan_of(site, SENSORS["ouster64"], 1.0, np.eye(3), Faults())
    frame = Pipeline(segmenter).process(xyz_of(scan), frame_id="lidar")
    for product in (PRODUCTS["objects"], PRODUCTS["markers"], PRODUCTS["costmap"]):
        kind, content = message_type(product.type_name), product.content(frame, 7)
        from_bag = deserialize_message(bytes(serialise_content(product.type_name, content)), kind)
        from_node = deserialize_message(serialize_message(message_of(kind, content)), kind)
        if product is PRODUCTS["markers"]:  # the first only clears, and its pose is never read
            del from_bag.markers[0], from_node.markers[0]
        assert from_bag == from_node
