"""A PointCloud2 subscription whose QoS follows its publishers'."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import PointCloud2

from pc_perception.ros.health import Link
from pc_perception.ros.parameters import SubscriptionQos

_CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_STRICT = {
    "reliability": ReliabilityPolicy.RELIABLE,
    "durability": DurabilityPolicy.TRANSIENT_LOCAL,
}
_LENIENT = {"reliability": ReliabilityPolicy.BEST_EFFORT, "durability": DurabilityPolicy.VOLATILE}


class CloudSubscription:
    """Best effort loses large clouds, and reliable hears no best-effort driver: so choose."""

    def __init__(
        self, node: Node, topic: str, wanted: SubscriptionQos, callback: Callable[[Any], None]
    ) -> None:
        self._node, self._topic, self._wanted, self._callback = node, topic, wanted, callback
        self.resolved_topic: str = node.resolve_topic_name(topic)
        self.policies = {
            "reliability": _STRICT["reliability"],
            "durability": _LENIENT["durability"],
        }
        self._subscription: Any = None
        self.link = Link()

    def refresh(self) -> None:
        """Look at the publishers, and subscribe anew if they call for other policies."""
        everyone = self._node.get_publishers_info_by_topic(self.resolved_topic)
        offers = [info.qos_profile for info in everyone if info.topic_type == _CLOUD_TYPE]
        policies, incompatible = dict(self.policies), []
        for name, strict in _STRICT.items():
            offered = all(getattr(offer, name) == strict for offer in offers)
            if (wanted := getattr(self._wanted, name)) != "auto":
                policies[name] = type(strict)[wanted.upper()]
            elif offers:
                policies[name] = strict if offered else _LENIENT[name]
            if policies[name] == strict and not offered:
                incompatible.append(f"{name} is overridden to {wanted}, which a publisher lacks")
        other_types = sorted({info.topic_type for info in everyone} - {_CLOUD_TYPE})
        self.link = Link(len(offers), tuple(other_types), "; ".join(incompatible))
        if policies != self.policies or self._subscription is None:
            self.close()
            self.policies = policies
            self._subscription = self._node.create_subscription(
                PointCloud2,
                self._topic,
                self._callback,
                QoSProfile(depth=self._wanted.depth, **policies),
                # rclpy would warn that nothing will arrive, just before we change to match.
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            )

    def close(self) -> None:
        """Unsubscribe until the next `refresh`."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
