"""The executable `play_bag`, behind the launch file's `bag:=`. It plays ROS 1 bags too."""

import argparse
import signal
import sys
import time
from pathlib import Path
from typing import Any

from pc_perception.errors import PerceptionError

_WAIT_FOR_NODE_S = 1800.0


def main() -> int:
    """Publish a bag's clouds on the node's input, with its TF and its time on /clock."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--input", default="points", help="the node's input topic")
    options, ros_arguments = parser.parse_known_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _play(options.bag.expanduser(), options.input, ros_arguments)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except PerceptionError as error:
        print(f"play_bag: {error}", file=sys.stderr)
        return 1
    return 0


def _play(path: Path, topic: str, ros_arguments: list[str]) -> None:
    from pc_perception.ros.client import Client  # first: it says what to do if ROS is missing

    # isort: split
    from rclpy.serialization import deserialize_message
    from rosgraph_msgs.msg import Clock

    from pc_perception.files.bags import CLOUD_TYPE, TF_TOPICS, Bag
    from pc_perception.ros.levelling import LATCHED, tf_message_type

    client, tf_type = Client("play_bag", ros_arguments), tf_message_type()
    try:
        with Bag(path) as bag:
            names = [t.name for t in bag.topics if t.type == CLOUD_TYPE]
            clouds = bag.cloud_topic(topic if topic in names else None)
            publishers: dict[str, Any] = {clouds: client.publisher(topic)}
            for name in TF_TOPICS if tf_type else ():
                qos = LATCHED if name == "/tf_static" else 100
                publishers[name] = client.node.create_publisher(tf_type, name, qos)
            clock = client.node.create_publisher(Clock, "/clock", 10)
            for _, _, data in bag.messages(["/tf_static"] if tf_type else []):
                publishers["/tf_static"].publish(deserialize_message(bytes(data), tf_type))
            client.connect(publishers[clouds], _WAIT_FOR_NODE_S)
            origin, tick = None, Clock()
            for source, time_ns, data in bag.messages(set(publishers) - {"/tf_static"}):
                origin = time.monotonic() - time_ns / 1e9 if origin is None else origin
                client.wait(origin + time_ns / 1e9 - time.monotonic())
                tick.clock.sec, tick.clock.nanosec = divmod(time_ns, 10**9)
                clock.publish(tick)
                publishers[source.name].publish(bytes(data))
            client.wait(1.0)
            client.node.get_logger().info(f"played {clouds} of {path} to its end")
    finally:
        client.close()


if __name__ == "__main__":
    sys.exit(main())
