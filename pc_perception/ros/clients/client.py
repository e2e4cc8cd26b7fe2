"""Starts a node, sends it clouds and hears its answers: for the demo, benchmarks and replays."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pc_perception.arrays import Array
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import PerceptionError
from pc_perception.ros.transport import confine_to_loopback, tune_process

try:
    import rclpy
    from diagnostic_msgs.msg import DiagnosticArray
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import QoSProfile, ReliabilityPolicy
    from rclpy.signals import SignalHandlerOptions
    from sensor_msgs.msg import PointCloud2

    from pc_perception.ros.messages import cloud_message
except ImportError as error:
    raise PerceptionError(
        f"this needs ROS 2 ({error}): source its setup file, or install this package's [ros] extra"
    ) from error

# A first start compiles kernels, and on a GPU builds engines.
_START_TIMEOUT_S = 1800.0


def stamped_message(records: Array, time_ns: int, frame: str = "lidar", height: int = 1) -> Any:
    """A PointCloud2 of contiguous records."""
    return cloud_message(Cloud(Scan(records, height), frame, time_ns))


@contextmanager
def node_process(
    namespace: str, settings: dict[str, Any], *, quiet: bool = False, **options: Any
) -> Iterator[Any]:
    """Run `segment_node` in a process of its own, and stop it with Ctrl-C's signal.

    A `quiet` one logs only errors.
    """
    command = [sys.executable, "-m", "pc_perception.ros.segment_node", "--ros-args"]
    command += ["-r", f"__ns:={namespace}"]
    command += ["--log-level", "error"] if quiet else []
    for name, value in settings.items():
        if value is not None:
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


class Client:
    """A ROS node of its own. Callbacks run only within `wait`."""

    def __init__(
        self, name: str = "pc_perception_client", arguments: list[str] | None = None
    ) -> None:
        tune_process()
        self._context = rclpy.Context()
        rclpy.init(
            args=arguments or [],
            context=self._context,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node(name, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.process: Any = None
        self.statuses: dict[str, dict[str, Any]] = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._take_diagnostics, 10)

    def publisher(self, topic: str, *, reliable: bool = True) -> Any:
        """A PointCloud2 publisher."""
        return self.node.create_publisher(PointCloud2, topic, _qos(reliable))

    def listen(self, topic: str, take: Callable[[Any], None], *, reliable: bool = True) -> Any:
        """Subscribe to a PointCloud2 topic."""
        return self.node.create_subscription(PointCloud2, topic, take, _qos(reliable))

    def wait(self, seconds: float, until: Callable[[], object] = bool) -> bool:
        """Spin for that long, or until the condition holds. Returns whether it does."""
        deadline = time.monotonic() + seconds
        while not until() and (left := deadline - time.monotonic()) > 0:
            if self.process is not None and self.process.poll() is not None:
                raise PerceptionError(f"the node exited with status {self.process.returncode}")
            self._executor.spin_once(timeout_sec=min(left, 0.05))
        return bool(until())

    def connect(self, publisher: Any, timeout_s: float = _START_TIMEOUT_S) -> None:
        """Wait until a segmenter's diagnostics show that it has seen the publisher and us."""
        topic = publisher.topic_name
        if not self.wait(
            timeout_s, lambda: topic in self.statuses and publisher.get_subscription_count()
        ):
            raise PerceptionError(f"no active segmenter listens to {topic}")
        self.fresh_status(topic)

    def fresh_status(self, topic: str) -> dict[str, Any]:
        """The next diagnostics of the input with that topic: its values, level and message."""
        self.statuses.pop(topic, None)
        if not self.wait(10, lambda: topic in self.statuses):
            raise PerceptionError(f"the segmenter on {topic} sends no diagnostics")
        return self.statuses[topic]

    def close(self) -> None:
        """Leave the ROS graph."""
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def _take_diagnostics(self, message: Any) -> None:
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            if "levelled_by" in values:
                about = {"name": status.name, "level": status.level[0], "message": status.message}
                self.statuses[values["topic"]] = values | about


def _qos(reliable: bool) -> Any:
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=10, reliability=policy)


@contextmanager
def private_node(
    settings: dict[str, Any], *, quiet: bool = False
) -> Iterator[tuple[Client, str, str]]:
    """A client of a new node on loopback, with that node's input and labelled topics."""
    confine_to_loopback()
    namespace = f"/pc_perception_{os.getpid()}"
    with node_process(namespace, settings, quiet=quiet) as process:
        client = Client()
        client.process = process
        try:
            yield client, f"{namespace}/points", f"{namespace}/segmenter/labeled"
        finally:
            client.close()
