"""Builds rclpy's PointCloud2 messages without touching a point in Python."""

import array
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
