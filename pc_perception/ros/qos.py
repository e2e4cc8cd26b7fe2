"""The QoS profiles that several parts share."""

from rclpy.qos import DurabilityPolicy, QoSProfile

from pc_perception.cloud.transforms import is_static

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Room for a quarter of a second of 4,000 messages a second.
_MOVING_TF = QoSProfile(depth=1000)


def tf_qos(topic: str) -> QoSProfile:
    """For either end of a TF topic."""
    return LATCHED if is_static(topic) else _MOVING_TF
