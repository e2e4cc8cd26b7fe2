"""One input and its outputs: a cloud's way from subscription to publishers."""

import array
import re
import time
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.qos import QoSPolicyKind, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import PointCloud2

from pc_perception.arrays import Array
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.mount import Mount, rotation_from_rpy
from pc_perception.cloud.plausibility import doubt
from pc_perception.cloud.pointcloud2 import DEFAULT_LAYOUT, decode, stamp_ns
from pc_perception.cloud.records import label_records, labelled_layout, select
from pc_perception.errors import CloudError, DeviceLostError
from pc_perception.filters import Filter
from pc_perception.ros import parameters
from pc_perception.ros.health import Health
from pc_perception.ros.levelling import Levelling
from pc_perception.ros.messages import cloud_message, message_around
from pc_perception.ros.subscription import CloudSubscription
from pc_perception.ros.worker import Worker
from pc_perception.segmenter import Segmentation, Segmenter

_OVERRIDABLE = (QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.DEPTH)
_CHECK_EVERY_S = 2.0
_MAX_CAUSES = 100


class Channel:
    """`_receive` runs on the executor's thread, and `_serve` on the worker's."""

    def __init__(
        self,
        node: Node,
        name: str,
        settings: parameters.NodeSettings,
        segmenter: Segmenter,
        filters: dict[str, Filter],
        levelling: Levelling,
    ) -> None:
        self._node, self._name, self._segmenter = node, name, segmenter
        self._filters, self._levelling = filters, levelling
        own = parameters.read(node, parameters.InputSettings, f"input.{name}.", topic=name)
        self._fixed = own.mount_rpy_deg is not None
        self._mount = Mount(rotation_from_rpy(*own.mount_rpy_deg or (0, 0, 0)), own.body_box_m)
        self._levelled_by = "mount_rpy_deg" if self._fixed else "nothing"
        overrides = f"qos_overrides.{node.resolve_topic_name(own.topic)}.subscription."
        qos = parameters.read(node, parameters.SubscriptionQos, overrides)
        self.subscription = CloudSubscription(node, own.topic, qos, self._receive)
        prefix = f"~/{name}" if len(settings.inputs) > 1 else "~"
        self._labeled = self._publisher(f"{prefix}/labeled")
        self._filtered = {key: self._publisher(f"{prefix}/filtered/{key}") for key in filters}
        self.health = Health(settings.time_budget_ms, settings.stall_timeout_s)
        self.worker: Worker | None = None
        self._layout, self._checked = DEFAULT_LAYOUT, -np.inf
        self._causes: set[str] = set()

    def status(self) -> Any:
        """The input's DiagnosticStatus."""
        level, message, values = self.health.report(self.subscription.link)
        values |= {
            "topic": self.subscription.resolved_topic,
            "reliability": self.subscription.policies["reliability"].name.lower(),
            "levelled_by": self._levelled_by,
            "backend": self._segmenter.backend,
        }
        return DiagnosticStatus(
            level=bytes([level]),
            name=f"{self._node.get_fully_qualified_name().lstrip('/')}: {self._name}",
            message=message,
            hardware_id=self._segmenter.backend,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _publisher(self, topic: str) -> Any:
        options = QoSOverridingOptions(_OVERRIDABLE)
        return self._node.create_publisher(
            PointCloud2, topic, QoSProfile(depth=2), qos_overriding_options=options
        )

    def _receive(self, message: Any) -> None:
        if self.worker is None:
            return
        self.health.received(stamp_ns(message))
        # Checked here, so that a bad message cannot take a good one's place in the queue.
        try:
            records = decode(message, self._layout)
        except CloudError as error:
            self._fault("malformed", str(error))
            return
        self._layout, mount = records.dtype, self._mount
        if not self._fixed:
            rotation = self._levelling.rotation(self, message.header.frame_id)
            self._levelled_by = "nothing" if rotation is None else "tf"
            mount = mount if rotation is None else replace(mount, rotation=rotation)
        if self.worker.offer(self, lambda: self._serve(message, records, mount)):
            self.health.ended("dropped")

    def _serve(self, message: Any, records: Array, mount: Mount) -> None:
        start = time.perf_counter()
        try:
            if any(map(_is_read, (self._labeled, *self._filtered.values()))):
                result = self._segmenter.segment_records(records, mount)
                segmented = time.perf_counter()
                self._publish(message, records, result)
                end = time.perf_counter()
                timing = {"publish": 1e3 * (end - segmented), "total": 1e3 * (end - start)}
                self.health.ended("published", timing=result.stage_ms | timing)
            else:
                self.health.ended("unread")
        except Exception as error:  # one cloud must not end the node, unless no other can follow
            self._fault("failed", str(error) or type(error).__name__)
            if isinstance(error, DeviceLostError):
                raise
        if start - self._checked > _CHECK_EVERY_S:
            self._checked, self.health.doubt = start, doubt(xyz_of(records), mount.rotation)

    def _publish(self, message: Any, records: Array, result: Segmentation) -> None:
        header, classes = message.header, self._segmenter.classes
        if _is_read(self._labeled):
            data = array.array("B", [0]) * (len(records) * labelled_layout(records.dtype).itemsize)
            out = np.frombuffer(data, np.uint8)
            labelled = label_records(records, result.labels, result.confidence, classes, out)
            self._labeled.publish(
                message_around(header, labelled, message.height, data, dense=message.is_dense)
            )
        for name, publisher in self._filtered.items():
            if _is_read(publisher):
                kept = self._filters[name].keeps(result.labels, result.confidence, classes)
                publisher.publish(cloud_message(header, select(records, kept), dense=True))

    def _fault(self, outcome: str, cause: str) -> None:
        self.health.ended(outcome, cause)
        kind = re.sub(r"[\d,]+", "", cause)
        if kind not in self._causes and len(self._causes) < _MAX_CAUSES:
            self._causes.add(kind)
            where = f"on {self.subscription.resolved_topic} (more are counted in /diagnostics)"
            self._node.get_logger().error(f"{outcome} cloud {where}: {cause}")


def _is_read(publisher: Any) -> bool:
    """A latched topic may be read later."""
    latched = publisher.qos_profile.durability.name == "TRANSIENT_LOCAL"
    return bool(latched or publisher.get_subscription_count())
