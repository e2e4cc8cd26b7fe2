"""Builds rclpy's messages, without touching a point in Python."""

import array
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from pc_perception.cloud.pointcloud2 import describe
from pc_perception.cloud.scan import Cloud


def message_type(name: str) -> Any:
    """The class of "package/msg/Name", or None where that package is not installed."""
    package, _, kind = name.split("/")
    try:
        return getattr(import_module(f"{package}.msg"), kind)
    except ImportError:
        return None


def message_of(kind: type, content: Mapping[str, object]) -> Any:
    """A message from plain values. A NumPy array is copied whole, and must hold bytes."""
    return _filled(kind(), content)


def _filled(message: Any, content: Mapping[str, object]) -> Any:
    for name, value in content.items():
        if isinstance(value, dict):
            _filled(getattr(message, name), value)
        elif isinstance(value, list):
            item = message.get_fields_and_field_types()[name].removeprefix("sequence<").rstrip(">")
            kind = message_type(item.replace("/", "/msg/"))
            setattr(message, name, [message_of(kind, one) for one in value])
        elif isinstance(value, np.ndarray):
            setattr(message, name, array.array(value.dtype.char, value.tobytes()))
        else:
            setattr(message, name, value)
    return message


def cloud_message(cloud: Cloud, data: "array.array[int] | None" = None) -> Any:
    """A message of contiguous records. It copies them, unless they lie in `data` already.

    rclpy takes an array("B") as it is, and walks any other buffer byte by byte.
    """
    scan = cloud.scan
    if data is None:
        data = array.array("B")
        data.frombytes(scan.records.view(np.uint8).data)
    message = PointCloud2(is_dense=scan.is_dense, **describe(scan.records, scan.height, PointField))
    message.header.frame_id = cloud.frame_id
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(cloud.stamp_ns, 10**9)
    message.data = data
    return message
