"""The executable `play_bag`, behind the launch file's `bag:=`. It plays ROS 1 bags too."""

import argparse
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pc_perception.errors import CloudError, PerceptionError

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
    from pc_perception.ros.clients.client import (
        Client,  # first: it says what to do if ROS is missing
    )

    # isort: split
    from rosgraph_msgs.msg import Clock

    from pc_perception.cloud.livox import LIVOX_TYPES, decode_livox
    from pc_perception.cloud.transforms import TF_TYPE, is_static, tf_topics
    from pc_perception.files.bags import Bag
    from pc_perception.ros.messages import cloud_message, message_type
    from pc_perception.ros.qos import tf_qos

    client = Client("play_bag", ros_arguments)
    tf_type = message_type(TF_TYPE)
    try:
        with Bag(path) as bag:
            clouds = bag.cloud_topic(topic if topic in bag.cloud_topics else None)
            publishers: dict[str, Any] = {clouds: client.publisher(topic)}
            carrying = [t.name for t in bag.topics if t.type == TF_TYPE and tf_type]
            for name in tf_topics(carrying, clouds):
                usual = "/tf_static" if is_static(name) else "/tf"
                publishers[name] = client.node.create_publisher(tf_type, usual, tf_qos(usual))
            clock = client.node.create_publisher(Clock, "/clock", 10)
            static = {name for name in publishers if name != clouds and is_static(name)}
            for source, _, data in bag.messages(static):
                publishers[source.name].publish(bytes(data))
            client.connect(publishers[clouds], _WAIT_FOR_NODE_S)
            origin = None
            tick = Clock()
            for source, time_ns, data in bag.messages(set(publishers) - static):
                origin = time.monotonic() - time_ns / 1e9 if origin is None else origin
                client.wait(origin + time_ns / 1e9 - time.monotonic())
                tick.clock.sec, tick.clock.nanosec = divmod(time_ns, 10**9)
                clock.publish(tick)
                with suppress(CloudError):  # a malformed CustomMsg cannot be converted
                    is_livox = source.type in LIVOX_TYPES
                    message = cloud_message(decode_livox(data)) if is_livox else bytes(data)
                    publishers[source.name].publish(message)
            client.wait(1.0)
            client.node.get_logger().info(f"played {clouds} of {path} to its end")
    finally:
        client.close()


if __name__ == "__main__":
    sys.exit(main())
