"""Passes `cmd_vel_in` on to `cmd_vel`, and stops the robot while a person is near or coming.

Run it beside the node: python3 stop_for_people.py. It stops, too, when the tracks stop coming.
"""

import json
import time
from contextlib import suppress

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py import point_cloud2
from std_msgs.msg import String
from tf2_ros import Buffer, TransformException, TransformListener

BASE_FRAME = "base_link"
STOP_WITHIN_M = 1.5
LOOK_AHEAD_S = np.linspace(0, 1.5, 7)
# The way must have been clear for this long, so that one missed scan starts nothing.
CLEAR_FOR_S = 1.0
STALE_AFTER_S = 0.5


class StopForPeople(Node):
    """Takes class ids from the node, so that it works with any model that knows people."""

    def __init__(self) -> None:
        super().__init__("stop_for_people")
        self.person_id: int | None = None
        self.heard_s = -np.inf
        self.blocked_s = -np.inf
        self.was_going = False
        self.tf = Buffer()
        self.listener = TransformListener(self.tf, self)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "segmenter/classes", self.on_classes, latched)
        self.create_subscription(PointCloud2, "segmenter/tracks", self.on_tracks, 1)
        self.create_subscription(Twist, "cmd_vel_in", self.on_command, 1)
        self.commands = self.create_publisher(Twist, "cmd_vel", 1)
        self.create_timer(0.05, self.hold)

    def on_classes(self, message: String) -> None:
        ids = {entry["name"]: entry["id"] for entry in json.loads(message.data)}
        self.person_id = ids.get("person")

    def on_tracks(self, message: PointCloud2) -> None:
        robot = self.robot_in(message.header.frame_id)
        if self.person_id is None or robot is None:
            return
        tracks = point_cloud2.read_points(message, ("x", "y", "vx", "vy", "label"))
        people = tracks[tracks["label"] == self.person_id]
        x = people["x"] - robot[0] + np.outer(LOOK_AHEAD_S, people["vx"])
        y = people["y"] - robot[1] + np.outer(LOOK_AHEAD_S, people["vy"])
        self.heard_s = time.monotonic()
        if (np.hypot(x, y) < STOP_WITHIN_M).any():
            self.blocked_s = self.heard_s

    def robot_in(self, frame: str) -> tuple[float, float] | None:
        """With no TF at all, the tracks are about the sensor."""
        try:
            place = self.tf.lookup_transform(frame, BASE_FRAME, Time()).transform.translation
        except TransformException:
            return None if frame.endswith(("odom", "map", "world", "camera_init")) else (0.0, 0.0)
        return place.x, place.y

    def may_go(self) -> bool:
        now = time.monotonic()
        return now - self.heard_s < STALE_AFTER_S and now - self.blocked_s > CLEAR_FOR_S

    def on_command(self, command: Twist) -> None:
        if self.may_go():
            self.commands.publish(command)

    def hold(self) -> None:
        going = self.may_go()
        if not going:
            self.commands.publish(Twist())
        if going != self.was_going:
            self.get_logger().info("go" if going else "stop")
        self.was_going = going


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(StopForPeople())
