"""Nodes with settings of their own."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import String
from support.ros import running_node, wait_for_status

from pc_perception.benchmark.measuring import Trial, isolated
from pc_perception.benchmark.node import soak
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.ros.clients.client import stamped_message
from pc_perception.ros.clients.replay import Replay


def test_inputs_share_a_model_each_with_its_own_mount(tmp_path, plain, upside_down, labels):
    settings = {
        "inputs": ["front", "rear"],
        "input.rear.topic": "livox",
        "input.rear.mount_rpy_deg": [180, 0, 0],
        "input.front.body_box_m": [0, -99, -99, 999, 99, 99],
        "filters": ["bare"],
        "filter.bare.drop": ["building"],
        "use_sim_time": True,  # and no clock
    }
    with running_node(tmp_path, settings) as node:
        front, rear = node.port("front", "front/labeled"), node.port("livox", "rear/labeled")
        assert ((decode(front.ask(plain))["label"] == 255) == (plain["x"] > 0)).all()
        answer = decode(rear.ask(upside_down))
        assert np.mean(answer["label"] == labels) > 0.999
        assert (answer["z"] == upside_down["z"]).all()
        bare = node.port("livox", "rear/filtered/bare")
        assert bare.ask(upside_down).width == np.sum(answer["label"] != 3)


def test_a_lifecycle_manager_drives_it_and_parameters_are_described(tmp_path, plain):
    def change(*names):
        ids = (getattr(Transition, f"TRANSITION_{name}") for name in names)
        requests = (ChangeState.Request(transition=Transition(id=k)) for k in ids)
        return all(node.call(ChangeState, "change_state", request).success for request in requests)

    def set_threads(value):
        request = SetParameters.Request(
            parameters=[Parameter("threads", value=value).to_parameter_msg()]
        )
        return node.call(SetParameters, "set_parameters", request).results[0].successful

    with running_node(tmp_path, {"autostart": False}) as node:
        request = DescribeParameters.Request(names=["threads"])
        (about,) = node.call(DescribeParameters, "describe_parameters", request).descriptors
        assert "CPU threads" in about.description
        assert change("CONFIGURE", "ACTIVATE")
        assert not set_threads(1)
        assert change("DEACTIVATE", "CLEANUP")
        assert set_threads(-1)
        assert not change("CONFIGURE")
        assert set_threads(1)
        assert change("CONFIGURE", "ACTIVATE")
        assert node.port().ask(plain).width == len(plain)
    assert node.process.returncode == 0


def test_a_missing_message_package_costs_only_its_topics(tmp_path, plain):
    (tmp_path / "vision_msgs.py").write_text("")
    settings = {"costmap.size_m": 10, "costmap.cost.road": 7}
    with running_node(tmp_path, settings, {"PYTHONPATH": str(tmp_path)}) as node:
        heard = []
        topic = f"{node.namespace}/segmenter/costmap"
        node.client.node.create_subscription(OccupancyGrid, topic, heard.append, 1)
        assert "vx" in decode(node.port(output="tracks").ask(plain)).dtype.names
        assert node.client.wait(30, lambda: heard)
    assert (heard[0].info.width, heard[0].header.frame_id) == (100, "lidar")
    assert node.log.count("vision_msgs is not installed, so there is no ~/objects or") == 1


def test_silence_is_explained(tmp_path):
    settings = {
        "inputs": ["absent", "text", "strict", "mute"],
        "qos_overrides.{namespace}/strict.subscription.reliability": "reliable",
        "stall_timeout_s": 0.5,
    }
    with running_node(tmp_path, settings) as node:
        client, space = node.client, node.namespace
        client.node.create_publisher(String, f"{space}/text", 1)
        client.publisher(f"{space}/strict", reliable=False)
        client.publisher(f"{space}/mute")
        for topic, words in {
            "absent": "no publisher",
            "text": "carries std_msgs/msg/String",
            "strict": "incompatible QoS: reliability",
            "mute": "matched but no cloud arrives",
        }.items():
            assert wait_for_status(
                client, f"{space}/{topic}", lambda s, w=words: w in s["message"]
            )["level"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "absent.onnx"}, "cannot read the model"),
        ({"backend": "gpu"}, "backend: Input should be"),
        ({"input.points.mount_rpy": [180, 0, 0]}, "unknown parameters input.points.mount_rpy"),
        ({"filter.static.drop": ["people"]}, "unknown class 'people'"),
    ],
)
def test_a_bad_setting_ends_it_with_the_cause(tmp_path, settings, cause):
    with running_node(tmp_path, settings) as node:
        assert node.process.wait(120) == 1
    assert cause in node.log


def test_ctrl_c_twice_while_it_compiles_exits_with_zero_and_leaves_no_process(tmp_path):
    with running_node(tmp_path, environment={"NUMBA_CACHE_DIR": str(tmp_path)}) as node:
        assert node.client.wait(120, lambda: "compiling the kernels" in node.log)
        time.sleep(0.5)
        pid = node.process.pid
        (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        node.process.send_signal(signal.SIGINT)
    assert node.process.returncode == 0
    assert not Path(f"/proc/{child}/exe").exists()


def test_ctrl_c_that_a_callback_swallows_is_raised_again():
    script = """
import ctypes, signal, time
from pc_perception.ros.segment_node import _Stop
stop = _Stop()
ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
try:
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("stopped")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "stopped\n"


def test_under_overload_every_frame_is_accounted_for():
    notes = isolated(soak, Trial("16 beams", {"backend": "cpu"}, 0), 4).notes
    assert notes["dropped"] > 0
    assert (notes["failed"], notes["unread"]) == (0, 0)
    assert notes["received"] == notes["published"] + notes["dropped"] + notes["malformed"]
    assert notes["received"] + notes["lost"] == notes["sent"]
    assert 0 <= notes["sent_malformed"] - notes["malformed"] <= notes["lost"]
    assert notes["answered"] >= 0.9 * notes["published"]


def test_a_dump_of_the_parameters_loads_and_launchs_topic_wins(tmp_path, plain, labels):
    settings = {
        "input.points.topic": "from_the_file",
        "input_topic": "from_launch",
        "input.points.mount_rpy_deg": "null",
        "filters": "null",
        "filter.obstacles.keep": "null",
        "filter.obstacles.drop": ["road"],
    }
    with running_node(tmp_path, settings) as node:
        assert (decode(node.port("from_launch").ask(plain))["label"] == labels).all()


def test_answers_to_clouds_of_one_stamp_are_paired_rightly(tmp_path, plain):
    clouds = [plain[: len(plain) - cut] for cut in range(12)]
    with running_node(tmp_path) as node:
        topics = (f"{node.namespace}/points", f"{node.namespace}/segmenter/labeled")
        timed = ((0, stamped_message(cloud, 10**9)) for cloud in clouds)
        answers = list(Replay(node.client, *topics).run(timed))
    assert 0 < len(answers) < len(clouds)
    assert [answer.message.width for answer in answers] == [len(clouds[a.index]) for a in answers]
