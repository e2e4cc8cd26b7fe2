"""Livox's CustomMsg, which its drivers send in place of PointCloud2."""

import struct

import numpy as np

from pc_perception.cloud.cdr import CdrReader
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import CloudError

# Of livox_ros_driver2, livox_ros_driver and livox_ros2_driver. All three have the same fields.
LIVOX_TYPES = tuple(
    f"{package}/msg/CustomMsg"
    for package in ("livox_ros_driver2", "livox_ros_driver", "livox_interfaces")
)
_POINT = np.dtype(
    [
        ("offset_time", "u4"),
        *((axis, "f4") for axis in "xyz"),
        *((name, "u1") for name in ("reflectivity", "tag", "line")),
    ]
)
# ROS 2 aligns each point to four bytes, and ROS 1 packs them.
_CDR_STEP = 20
_ROS1_HEADER = struct.Struct("<IIII")  # sequence number, seconds, nanoseconds, length of the frame
_ROS1_BODY = struct.Struct("<QI4sI")  # time base, points, id and reserved bytes, points again


def decode_livox(data: bytes | memoryview) -> Cloud:
    """From CDR bytes, in the layout of the driver's own PointCloud2."""
    reader = CdrReader(data, "Livox CustomMsg")
    stamp_ns, frame_id = reader.header()
    time_base_ns = reader.integer("Q")
    reader.numbers("I", 2)  # the count again, and the sensor's id with three reserved bytes
    count = reader.integer()
    size = count and (count - 1) * _CDR_STEP + _POINT.itemsize
    layout = _POINT.newbyteorder(reader.byte_order)
    points = np.ndarray(count, layout, reader.take(size), strides=_CDR_STEP)
    columns = {
        **{axis: points[axis] for axis in "xyz"},
        "intensity": points["reflectivity"].astype(np.float32),
        "tag": points["tag"],
        "line": points["line"],
        "timestamp": points["offset_time"] + np.float64(time_base_ns),
    }
    return Cloud(Scan(from_columns(columns)), frame_id, stamp_ns)


def livox_to_cdr(data: bytes) -> bytes:
    """A ROS 1 CustomMsg as ROS 2 encodes it. rosbags would convert it point by point."""
    _, seconds, nanoseconds, frame_length = _ROS1_HEADER.unpack_from(data)
    body_start = _ROS1_HEADER.size + frame_length
    points_start = body_start + _ROS1_BODY.size
    count = _ROS1_BODY.unpack_from(data, body_start)[-1]
    if len(data) != points_start + count * _POINT.itemsize:
        raise CloudError("the message is not a whole Livox CustomMsg")
    header = struct.pack("<III", seconds, nanoseconds, frame_length + 1)
    header += data[_ROS1_HEADER.size : body_start] + b"\0"
    header += bytes(-len(header) % 8)
    points = np.zeros((count, _CDR_STEP), np.uint8)
    packed = np.frombuffer(data, np.uint8, offset=points_start)
    points[:, : _POINT.itemsize] = packed.reshape(count, _POINT.itemsize)
    return b"\0\1\0\0" + header + data[body_start:points_start] + points.tobytes()[:-1]
