"""The real `ros2 launch`, wherever ROS and this package are installed and sourced."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support import bags
from support.ros import Port

from pc_perception.cloud.pointcloud2 import decode
from pc_perception.ros.clients.client import Client
from pc_perception.ros.transport import confine_to_loopback

# From the repository's root, `import launch` would find the launch/ folder.
pytest.importorskip("launch_ros")
SPACE = f"/launched_{os.getpid()}"


@contextmanager
def launched(folder, *arguments):
    confine_to_loopback()
    command = ["ros2", "launch", "pc_perception", "segment.launch.py", f"namespace:={SPACE}"]
    with (folder / "launch.log").open("w") as log:
        process = subprocess.Popen(
            [*command, *arguments], cwd=folder, stdout=log, start_new_session=True
        )
    client = Client()
    client.process = process
    try:
        yield client
    finally:
        client.close()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    assert process.wait(30) == 0
    assert "ERROR" not in (folder / "launch.log").read_text()


def test_it_labels_a_cloud_and_the_example_reads_it(tmp_path, plain, labels):
    example = Path(__file__).parents[2] / "examples" / "stop_for_people.py"
    with launched(tmp_path, f"input:={SPACE}/lidar", "backend:=cpu") as client:
        port = Port(client, f"{SPACE}/lidar", f"{SPACE}/segmenter/labeled")
        assert (decode(port.ask(plain))["label"] == labels).all()
        with (log := tmp_path / "example.log").open("w") as file:
            command = [sys.executable, example, "--ros-args", "-r", f"__ns:={SPACE}"]
            reader = subprocess.Popen(command, stderr=file)
        try:
            assert client.wait(
                60, lambda: port.ask(plain) and "stop_for_people]: go" in log.read_text()
            )
        finally:
            reader.terminate()


def test_it_plays_a_bag(tmp_path, plain, labels):
    bag, heard = bags.write(tmp_path / "bag", [plain] * 3, "ros1"), []
    with launched(tmp_path, f"bag:={bag}", "backend:=cpu") as client:
        client.listen(f"{SPACE}/segmenter/labeled", heard.append)
        assert client.wait(180, lambda: len(heard) == 3)
    assert np.array_equal([decode(message)["label"] for message in heard], [labels] * 3)
