"""Finds which way is up for a cloud's frame, through TF."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from pc_perception.arrays import Array
from pc_perception.cloud.transforms import TransformTree

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def tf_message_type() -> Any:
    """tf2_msgs/TFMessage, or None: every ROS install has it, but the rclpy wheels do not."""
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    return TFMessage


class Levelling:
    """Listens to the busy /tf only while /tf_static leaves some cloud's frame unconnected."""

    def __init__(self, node: Node, base_frame: str) -> None:
        self._node, self.base_frame, self._tree = node, base_frame, TransformTree()
        self._type = tf_message_type() if base_frame else None
        self._frames: dict[object, str] = {}
        self._subscriptions: dict[str, Any] = {}
        self._listen("/tf_static", LATCHED, wanted=True)

    def rotation(self, source: object, frame: str) -> Array | None:
        """From an input's frame to the base frame, if TF connects them."""
        self._frames[source] = frame
        return self._tree.rotation(frame, self.base_frame) if self.base_frame else None

    def refresh(self) -> None:
        """Start or stop listening to /tf."""
        fixed = (
            self._tree.rotation(f, self.base_frame, static_only=True) for f in self._frames.values()
        )
        self._listen("/tf", QoSProfile(depth=100), wanted=any(found is None for found in fixed))

    def close(self) -> None:
        """Unsubscribe."""
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def _listen(self, topic: str, qos: QoSProfile, *, wanted: bool) -> None:
        def take(message: Any) -> None:
            self._tree.add(message.transforms, static=topic == "/tf_static")

        if wanted and self._type and topic not in self._subscriptions:
            self._subscriptions[topic] = self._node.create_subscription(
                self._type, topic, take, qos
            )
        elif not wanted and topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(topic))
