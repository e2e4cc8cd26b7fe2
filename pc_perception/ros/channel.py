"""One input and its outputs: a cloud's way from subscription to publishers."""

import time
import traceback
from dataclasses import dataclass, replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from pc_perception.cloud.livox import decode_livox
from pc_perception.cloud.location import Frames
from pc_perception.cloud.pointcloud2 import DEFAULT_LAYOUT, cloud_of, stamp_ns
from pc_perception.cloud.scan import Cloud
from pc_perception.errors import CloudError, DeviceLostError
from pc_perception.pipeline import Pipeline
from pc_perception.pipeline.filters import Filter
from pc_perception.pipeline.levelling import UNTURNED
from pc_perception.pipeline.surroundings import Surroundings
from pc_perception.ros import parameters
from pc_perception.ros.health import FAULTS, Health
from pc_perception.ros.outputs import FilteredOutput, LabelledOutput, Output
from pc_perception.ros.subscription import CloudSubscription
from pc_perception.ros.tf_listener import TfListener
from pc_perception.ros.worker import Worker
from pc_perception.segmenter import Segmenter


@dataclass(frozen=True)
class Shared:
    """What all of a node's inputs have in common."""

    segmenter: Segmenter
    filters: dict[str, Filter]
    surroundings: Surroundings
    outputs: list[Output]


class Channel:
    """`_receive` runs on the executor's thread, and `_serve` on the worker's."""

    def __init__(
        self,
        node: Node,
        name: str,
        own: parameters.TopicSettings,
        settings: parameters.NodeSettings,
        shared: Shared,
    ) -> None:
        self._node = node
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: {name}"
        sensor = own.model_dump(exclude={"topic"})
        self.pipeline = Pipeline(
            shared.segmenter, surroundings=shared.surroundings, filters=[], **sensor
        )
        for filter_name, chosen in shared.filters.items():
            self.pipeline.set_filter(filter_name, chosen)

        topic = node.resolve_topic_name(own.topic)
        qos = parameters.read(
            node, parameters.SubscriptionQos, f"qos_overrides.{topic}.subscription."
        )
        self.subscription = CloudSubscription(node, own.topic, qos, self._receive)
        prefix = f"~/{name}" if len(settings.inputs) > 1 else "~"
        self._outputs: list[Output] = [
            LabelledOutput(node, prefix, shared.segmenter.classes),
            *(FilteredOutput(node, prefix, filter_name) for filter_name in shared.filters),
            *shared.outputs,
        ]
        self.tf = TfListener(node, topic, Frames(settings.base_frame, settings.fixed_frame))

        self.health = Health(settings.time_budget_ms, settings.stall_timeout_s)
        self.worker: Worker | None = None
        self._levelled_by = "mount_rpy_deg" if own.mount_rpy_deg else UNTURNED
        self._levelled_into = ""
        self._layout = DEFAULT_LAYOUT
        self._logged_faults: set[tuple[str, int | None]] = set()
        self._logged_troubles: set[str] = set()

    def report(self) -> Any:
        """The input's DiagnosticStatus. Each new kind of trouble is logged too."""
        report = self.health.report(self.subscription.link)
        for trouble in report.troubles:
            if trouble.kind not in (*FAULTS, *self._logged_troubles):
                self._node.get_logger().warning(f"{self._name}: {trouble.text}")
        self._logged_troubles = {trouble.kind for trouble in report.troubles}
        backend = self.pipeline.segmenter.backend
        values = report.values | {
            "topic": self.subscription.resolved_topic,
            "reliability": self.subscription.policies["reliability"].name.lower(),
            "levelled_by": self._levelled_by,
            "levelled_into": self._levelled_into,
            "backend": backend,
        }
        return DiagnosticStatus(
            level=bytes([report.level]),
            name=self._name,
            message=report.message,
            hardware_id=backend,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _receive(self, message: Any) -> None:
        if self.worker is None:
            return
        # Decoded here, so that a bad message cannot take a good one's place in the queue.
        is_livox = isinstance(message, bytes)
        try:
            cloud = decode_livox(message) if is_livox else cloud_of(message, self._layout)
        except CloudError as error:
            self.health.received(None if is_livox else stamp_ns(message))
            self._fault("malformed", error)
            return
        self.health.received(cloud.stamp_ns)
        self._layout = cloud.scan.records.dtype
        if self.worker.offer(self, lambda: self._serve(cloud)):
            self.health.ended("dropped")

    def _serve(self, cloud: Cloud) -> None:
        if not any(output.is_read for output in self._outputs):
            self.health.ended("unread")
            return
        try:
            self._process(cloud)
        except Exception as error:  # one cloud must not end the node, unless no other can follow
            self._fault("failed", error)
            if isinstance(error, DeviceLostError):
                raise

    def _process(self, cloud: Cloud) -> None:
        start = time.perf_counter()
        located = replace(cloud, location=self.tf.locate(cloud.frame_id, cloud.stamp_ns))
        frame = self.pipeline.process_cloud(located)
        processed = time.perf_counter()
        self._levelled_by = frame.up.source
        self._levelled_into = frame.up.frame
        self.health.doubted(frame.doubts)
        for output in self._outputs:
            output.publish(cloud, frame)
        end = time.perf_counter()
        timing = {"publish": 1e3 * (end - processed), "total": 1e3 * (end - start)}
        self.health.ended("published", timing=frame.stage_ms | timing)

    def _fault(self, outcome: str, error: Exception) -> None:
        """Count it, and log the first that was raised at its place in the code."""
        cause = str(error) or type(error).__name__
        self.health.ended(outcome, cause)
        raised = traceback.extract_tb(error.__traceback__)[-1]
        if (place := (raised.filename, raised.lineno)) not in self._logged_faults:
            self._logged_faults.add(place)
            where = f"on {self.subscription.resolved_topic} (more are counted in /diagnostics)"
            self._node.get_logger().error(f"{outcome} cloud {where}: {cause}")
