"""The node's output topics. Each turns a frame into a message, and only if somebody reads it."""

import array
import json
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from pc_perception.classes import Classes
from pc_perception.cloud.records import label_records, labelled_layout
from pc_perception.cloud.scan import Cloud
from pc_perception.pipeline import Frame
from pc_perception.pipeline.products import LABEL_INFO_TYPE, PRODUCTS, label_info
from pc_perception.ros.messages import cloud_message, message_of, message_type
from pc_perception.ros.qos import LATCHED

_OVERRIDABLE = (QoSPolicyKind.RELIABILITY, QoSPolicyKind.DURABILITY, QoSPolicyKind.DEPTH)


class Output(ABC):
    """One topic."""

    def __init__(self, node: Node, kind: type, topic: str) -> None:
        options = QoSOverridingOptions(_OVERRIDABLE)
        self._publisher = node.create_publisher(
            kind, topic, QoSProfile(depth=2), qos_overriding_options=options
        )

    @property
    def is_read(self) -> bool:
        """A latched topic may be read later."""
        is_latched = self._publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        return bool(is_latched or self._publisher.get_subscription_count())

    def publish(self, cloud: Cloud, frame: Frame) -> None:
        """Costs nothing unless the topic is read."""
        if self.is_read:
            self._publisher.publish(self._message(cloud, frame))

    @abstractmethod
    def _message(self, cloud: Cloud, frame: Frame) -> Any: ...


class LabelledOutput(Output):
    """The input with its labels."""

    def __init__(self, node: Node, prefix: str, classes: Classes) -> None:
        super().__init__(node, PointCloud2, f"{prefix}/labeled")
        self._classes = classes

    def _message(self, cloud: Cloud, frame: Frame) -> Any:
        records = cloud.scan.records
        data = array.array("B", [0]) * (len(records) * labelled_layout(records.dtype).itemsize)
        out = np.frombuffer(data, np.uint8)
        labelled = label_records(records, frame.labels, frame.confidence, self._classes, out)
        return cloud_message(replace(cloud, scan=replace(cloud.scan, records=labelled)), data)


class FilteredOutput(Output):
    """The points that a filter leaves in."""

    def __init__(self, node: Node, prefix: str, name: str) -> None:
        super().__init__(node, PointCloud2, f"{prefix}/filtered/{name}")
        self._name = name

    def _message(self, cloud: Cloud, frame: Frame) -> Any:
        return cloud_message(replace(cloud, scan=cloud.scan.only(frame.kept(self._name))))


class ProductOutput(Output):
    """Objects, tracks, markers or the costmap, which all of a node's inputs publish on."""

    def __init__(self, node: Node, name: str, kind: type) -> None:
        super().__init__(node, kind, f"~/{name}")
        self._kind = kind
        self._product = PRODUCTS[name]

    def _message(self, cloud: Cloud, frame: Frame) -> Any:
        return message_of(self._kind, self._product.content(frame, cloud.stamp_ns))


def shared_outputs(node: Node, classes: Classes) -> list[Output]:
    """Also publishes the latched lists of classes. A missing package costs only its topics."""
    listed = [{"id": k, **entry} for k, entry in enumerate(classes.entries())]
    node.create_publisher(String, "~/classes", LATCHED).publish(String(data=json.dumps(listed)))
    outputs: list[Output] = []
    missing: dict[str, list[str]] = {}
    type_names = {name: product.type_name for name, product in PRODUCTS.items()}
    for name, type_name in (type_names | {"label_info": LABEL_INFO_TYPE}).items():
        kind = message_type(type_name)
        if kind is None:
            missing.setdefault(type_name.partition("/")[0], []).append(f"~/{name}")
        elif name in PRODUCTS:
            outputs.append(ProductOutput(node, name, kind))
        else:
            publisher = node.create_publisher(kind, f"~/{name}", LATCHED)
            publisher.publish(message_of(kind, label_info(classes)))
    for package, topics in missing.items():
        node.get_logger().info(f"{package} is not installed, so there is no {' or '.join(topics)}")
    return outputs
