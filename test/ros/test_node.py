"""One node with default settings, in its own process, over real DDS."""

import array
import json
from contextlib import ExitStack

import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from support.layouts import driver_records
from support.ros import PATIENCE_S, running_node
from support.turning import as_seen_by

from pc_perception import Pipeline
from pc_perception.cloud.pointcloud2 import decode, stamp_ns
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.evaluation.metrics import Confusion
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import labelled_clouds
from pc_perception.ros.clients.client import stamped_message
from pc_perception.ros.qos import LATCHED


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with running_node(tmp_path_factory.mktemp("node")) as node:
        yield node
    assert node.process.returncode == 0  # after Ctrl-C
    assert "Traceback" not in node.log


@pytest.fixture
def port(node):
    yield (port := node.port())
    port.close()


def count(status, name):
    return int(status[name])


def test_a_cloud_comes_back_whole_with_labels(port, segmenter, xyz, scan):
    sent = driver_records("ouster", xyz, (scan["intensity"] * 255).round())
    sent["x"][::7], sent["z"][::11] = np.nan, np.inf
    message = stamped_message(sent, 614_000_000_123, "os_lidar", height=16)
    answer = port.ask(message)
    records, expected = decode(answer), segmenter.segment_records(sent)
    assert (answer.header, answer.height, answer.width) == (message.header, 16, len(sent) // 16)
    assert answer.fields[:-3] == message.fields
    assert records.view(np.uint8).reshape(len(sent), -1)[:, :48].tobytes() == bytes(message.data)
    assert (records["label"] == expected.labels).all()
    assert (records["confidence"] == expected.confidence).all()
    assert {"publish_ms", "total_ms", "diffconv_ms", "rate_hz"} < port.status().keys()


def test_rclpy_is_given_the_one_kind_of_buffer_that_it_does_not_walk(plain, monkeypatch):
    given = []
    monkeypatch.setattr(PointCloud2, "data", property(None, lambda _, data: given.append(data)))
    stamped_message(plain, 0)
    assert isinstance(given[-1], array.array)
    assert (given[-1].typecode, given[-1].tobytes()) == ("B", plain.tobytes())


@pytest.mark.parametrize(("reliable_in", "reliable_out"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_no_large_cloud_is_lost_whatever_the_peers_qos(node, xyz, reliable_in, reliable_out):
    port = node.port(reliable_in=reliable_in, reliable_out=reliable_out)
    wanted = "reliable" if reliable_in else "best_effort"
    port.status(until=lambda status: status["reliability"] == wanted)
    node.client.wait(0.5)
    for points in (43_000, 131_072) * 4:  # 2 and 6 MB
        sent = driver_records("ouster", np.resize(xyz[:2000], (points, 3)), 1)
        assert port.ask(stamped_message(sent, 1)).width == points
    port.close()


def test_six_megabytes_at_ten_hertz_all_arrive(port, xyz):
    message = stamped_message(driver_records("ouster", np.resize(xyz[:2000], (131_072, 3)), 1), 1)
    before = count(port.status(), "received")
    for _ in range(15):
        port.send(message)
        port.client.wait(0.1)
    assert port.status(until=lambda status: count(status, "received") == before + 15)


def test_old_looping_stamps_and_empty_clouds_are_served(port, plain):
    for stamp in (10**18, 5, 0, 10**18):
        assert stamp_ns(port.ask(stamped_message(plain[:500], stamp))) == stamp
    empty = stamped_message(plain[:0], 7)
    empty.fields, empty.point_step = [], 0
    assert decode(port.ask(empty)).dtype.names == (*plain.dtype.names, "label", "confidence", "rgb")


def test_malformed_messages_are_counted_and_logged_once(node, port, plain):
    before = count(port.status(), "malformed")
    for size in (100, 200, 300):
        short = stamped_message(plain[:size], 1)
        short.width += 1
        port.send(short)
    nameless = stamped_message(plain[:9], 1)
    nameless.fields[0].name = "u"
    port.send(nameless)
    assert port.ask(plain[:50]).width == 50
    status = port.status(until=lambda status: count(status, "malformed") == before + 4)
    assert "no 'x' field" in status["message"]
    assert (node.log.count("too short"), node.log.count("no 'x' field")) == (1, 1)


@pytest.mark.parametrize("name", ["static", "obstacles"])
def test_preset_filters(node, plain, segmenter, name):
    port = node.port(output=f"filtered/{name}")
    answer = decode(port.ask(plain))
    port.close()
    assert 0 < len(answer) < len(plain)
    assert (answer == plain[Pipeline(segmenter).process_cloud(Cloud(Scan(plain))).kept(name)]).all()


def test_a_filters_threshold_changes_while_it_runs(node, plain):
    def set_confidence(value):
        change = Parameter("filter.static.min_confidence", value=value).to_parameter_msg()
        request = SetParameters.Request(parameters=[change])
        return node.call(SetParameters, "set_parameters", request).results[0]

    port = node.port(output="filtered/static")
    before = port.ask(plain).width
    assert set_confidence(0.99).successful
    assert port.ask(plain).width > before
    assert "less than or equal to 1" in set_confidence(2.0).reason
    assert set_confidence(0.0).successful
    assert port.ask(plain).width == before
    port.close()


def test_nothing_is_computed_for_no_reader(node, plain):
    port = node.port(output=None)
    before = port.status()
    port.send(plain)
    after = port.status(until=lambda status: count(status, "unread") > count(before, "unread"))
    port.close()
    assert after["published"] == before["published"]


def test_classes_are_latched(node, segmenter):
    heard = []
    topic = f"{node.namespace}/segmenter/classes"
    node.client.node.create_subscription(String, topic, heard.append, LATCHED)
    assert node.client.wait(PATIENCE_S, lambda: heard)
    assert json.loads(heard[0].data)[9] == {"id": 9, "name": "person", "colour": [255, 45, 45]}


def test_an_inverted_cloud_is_levelled_and_diagnostics_say_how(port, upside_down, labels):
    assert np.mean(decode(port.ask(upside_down))["label"] == labels) > 0.8
    assert port.status()["levelled_by"] == "cloud"


def test_a_doubt_is_diagnosed_and_logged_once(node, port, plain):
    scaled = plain.copy()
    for axis in "xyz":
        scaled[axis] *= 1000
    for _ in range(2):
        port.ask(scaled)
        assert port.status(until=lambda status: "millimetres" in status["message"])["level"] > 0
    assert node.log.count("millimetres") == 1


@pytest.mark.parametrize("most_deg", [0, 180])
def test_real_scans_score_through_the_node_however_they_are_turned(port, data, segmenter, most_deg):
    rng = np.random.default_rng(0)
    confusion, class_map = Confusion(segmenter.classes), ClassMap.load("semantickitti")
    for cloud in labelled_clouds(data / "val/semantickitti", InputOptions(), ExitStack(), None):
        labels = decode(port.ask(as_seen_by(cloud.scan.records, rng.uniform(-1, 1, 3) * most_deg)))[
            "label"
        ]
        confusion.add(class_map.class_sets(cloud.ids, segmenter.classes), labels)
    assert confusion.miou >= (59 if most_deg else 62)  # levelling leaves a tilt of its own
