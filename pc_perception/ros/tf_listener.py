"""Keeps one input's TF tree, and locates its clouds in it."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from pc_perception.cloud.location import POSE_WAIT_S, Frames, Location
from pc_perception.cloud.transforms import TF_TYPE, TransformTree, is_static, tf_topics
from pc_perception.errors import CloudError
from pc_perception.ros.messages import message_type
from pc_perception.ros.qos import tf_qos

_POLL_S = 0.002
# After waiting in vain for a pose that is on its way, so many clouds do not wait.
_CLOUDS_WITHOUT_WAITING = 50


class _NeverRun(CallbackGroup):
    """Keeps subscriptions off the executor, for which waking at each message is costly."""

    def can_execute(self, entity: object) -> bool:
        return False


class TfListener:
    """Messages wait in DDS's queue, as bytes, until a cloud or the node's tick takes them."""

    def __init__(self, node: Node, cloud_topic: str, frames: Frames) -> None:
        self._node = node
        self._cloud_topic = cloud_topic
        self._frames = frames
        self._type = message_type(TF_TYPE) if frames.base else None
        self._tree = TransformTree()
        self._lock = threading.Lock()
        self._group = _NeverRun()
        self._subscriptions: dict[str, Any] = {}
        self._seen_frame: str | None = None
        self._impatient_for = 0
        # The usual topics need not be discovered first. A remapping applies to these too.
        for space in {"", node.get_namespace().rstrip("/"), cloud_topic.rpartition("/")[0]}:
            self._listen(f"{space}/tf_static")
            self._listen(f"{space}/tf")

    def locate(self, frame_id: str, stamp_ns: int) -> Location:
        """Waits a moment for a pose that is likely to come, and never longer."""
        location = self._locate(frame_id, stamp_ns)
        is_first = frame_id != self._seen_frame
        self._seen_frame = frame_id
        self._impatient_for -= 1
        is_hopeful = is_first or (location.matrix is not None and self._impatient_for < 0)
        deadline = time.monotonic() + POSE_WAIT_S
        while self._type and location.is_early and is_hopeful:
            if time.monotonic() > deadline:
                self._impatient_for = _CLOUDS_WITHOUT_WAITING * (not is_first)
                break
            time.sleep(_POLL_S)
            location = self._locate(frame_id, stamp_ns)
        return location

    def _locate(self, frame_id: str, stamp_ns: int) -> Location:
        self.take()
        with self._lock:
            location = self._frames.locate(self._tree, frame_id, stamp_ns)
            known = self._tree.frames if self._frames != Frames() else []
        missing = self._frames.missing_from(known) if known else None
        return replace(location, problem=missing) if missing else location

    def take(self) -> None:
        """Empty the queues into the tree."""
        with self._lock:
            for topic, subscription in self._subscriptions.items():
                with subscription.handle:
                    while taken := subscription.handle.take_message(self._type, True):
                        with suppress(CloudError):
                            self._tree.add_message(taken[0], static=is_static(topic))

    def discover(self) -> None:
        """Listen to TF topics in other namespaces too, where they are this input's."""
        topics = self._node.get_topic_names_and_types() if self._type else []
        carrying = [name for name, types in topics if TF_TYPE in types]
        published = [name for name in carrying if self._node.count_publishers(name)]
        for topic in tf_topics(published, self._cloud_topic):
            self._listen(topic)

    def close(self) -> None:
        """Unsubscribe."""
        with self._lock:
            while self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def _listen(self, topic: str) -> None:
        with self._lock:
            resolved = self._node.resolve_topic_name(topic)
            taken = {subscription.topic_name for subscription in self._subscriptions.values()}
            if self._type and resolved not in taken:
                self._subscriptions[topic] = self._node.create_subscription(
                    self._type, topic, _unused, tf_qos(topic), callback_group=self._group, raw=True
                )


def _unused(message: bytes) -> None:
    """rclpy insists on a callback."""
