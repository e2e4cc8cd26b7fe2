"""Builds rclpy's PointCloud2 messages without touching a point in Python."""

import array
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2, PointField

from pc_perception.arrays import Array
from pc_perception.cloud.pointcloud2 import describe


def cloud_message(header: Any, records: Array, height: int = 1, *, dense: bool = False) -> Any:
    """A message that holds a copy of contiguous records."""
    data = array.array("B")
    data.frombytes(records.view(np.uint8).data)
    return message_around(header, records, height, data, dense=dense)


def message_around(header: Any, records: Array, height: int, data: Any, *, dense: bool) -> Any:
    """A message around `data`, the records' bytes as an array("B"): other types are walked."""
    message = PointCloud2(header=header, is_dense=dense, **describe(records, height, PointField))
    message.data = data
    return message
