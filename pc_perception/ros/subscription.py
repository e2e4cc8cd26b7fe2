"""A subscription to clouds, whose type and QoS follow its publishers'."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from pc_perception.cloud.livox import LIVOX_TYPES
from pc_perception.cloud.pointcloud2 import CLOUD_TYPE
from pc_perception.ros.health import Link
from pc_perception.ros.messages import message_type
from pc_perception.ros.parameters import SubscriptionQos

_STRICT = {
    "reliability": ReliabilityPolicy.RELIABLE,
    "durability": DurabilityPolicy.TRANSIENT_LOCAL,
}
_LENIENT = {"reliability": ReliabilityPolicy.BEST_EFFORT, "durability": DurabilityPolicy.VOLATILE}


class CloudSubscription:
    """Best effort loses large clouds, and reliable hears no best-effort driver: so choose.

    The callback gets a PointCloud2, or the bytes of a Livox CustomMsg.
    """

    def __init__(
        self, node: Node, topic: str, wanted: SubscriptionQos, callback: Callable[[Any], None]
    ) -> None:
        self._node = node
        self._topic = topic
        self._wanted = wanted
        self._callback = callback
        self.resolved_topic: str = node.resolve_topic_name(topic)
        self.policies = {
            "reliability": _STRICT["reliability"],
            "durability": _LENIENT["durability"],
        }
        self._type_name = CLOUD_TYPE
        self._subscription: Any = None
        self.link = Link()

    def refresh(self) -> None:
        """Look at the publishers, and subscribe anew if they call for another type or policy."""
        everyone = self._node.get_publishers_info_by_topic(self.resolved_topic)
        types = {info.topic_type for info in everyone}
        readable = (name for name in (CLOUD_TYPE, *LIVOX_TYPES) if name in types)
        type_name = next(filter(message_type, readable), self._type_name)
        offers = [info.qos_profile for info in everyone if info.topic_type == type_name]
        policies = dict(self.policies)
        incompatible = []
        for name, strict in _STRICT.items():
            offered = all(getattr(offer, name) == strict for offer in offers)
            if (wanted := getattr(self._wanted, name)) != "auto":
                policies[name] = type(strict)[wanted.upper()]
            elif offers:
                policies[name] = strict if offered else _LENIENT[name]
            if policies[name] == strict and not offered:
                incompatible.append(f"{name} is overridden to {wanted}, which a publisher lacks")
        self.link = Link(len(offers), tuple(sorted(types - {type_name})), "; ".join(incompatible))
        if (policies, type_name) != (self.policies, self._type_name) or self._subscription is None:
            self.close()
            self.policies = policies
            self._type_name = type_name
            self._subscription = self._node.create_subscription(
                message_type(type_name),
                self._topic,
                self._callback,
                QoSProfile(depth=self._wanted.depth, **policies),
                # rclpy would warn that nothing will arrive, just before we change to match.
                event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                raw=type_name != CLOUD_TYPE,
            )

    def close(self) -> None:
        """Unsubscribe until the next `refresh`."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
