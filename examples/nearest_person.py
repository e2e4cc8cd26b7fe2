"""Prints how far away the nearest person is. Run it beside the node: python3 nearest_person.py"""

import json
from contextlib import suppress

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py import point_cloud2
from std_msgs.msg import String

MIN_CONFIDENCE = 0.6


class NearestPerson(Node):
    """Takes class ids from the node, so that it works with any model that knows people."""

    def __init__(self) -> None:
        super().__init__("nearest_person")
        self.ids: dict[str, int] = {}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "segmenter/classes", self.on_classes, latched)
        self.create_subscription(PointCloud2, "segmenter/labeled", self.on_cloud, 1)

    def on_classes(self, message: String) -> None:
        self.ids = {entry["name"]: entry["id"] for entry in json.loads(message.data)}

    def on_cloud(self, cloud: PointCloud2) -> None:
        if "person" not in self.ids:
            return
        points = point_cloud2.read_points(cloud, ("x", "y", "label", "confidence"))
        sure = (points["label"] == self.ids["person"]) & (points["confidence"] >= MIN_CONFIDENCE)
        ranges = np.hypot(points["x"][sure], points["y"][sure])
        self.get_logger().info(f"nearest person: {ranges.min():.1f} m" if sure.any() else "nobody")


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(NearestPerson())
