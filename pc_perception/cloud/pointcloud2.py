"""sensor_msgs/PointCloud2 to and from structured arrays, for rclpy and rosbags alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.records import fields_of, layout_of
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import CloudError

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
MAX_POINTS = 10_000_000
DEFAULT_LAYOUT = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8", "b1"], 1))
_PADDING_NAMES = ("", "_")


def decode(message: Any, empty_layout: np.dtype = DEFAULT_LAYOUT) -> Array:
    """(height * width,) little-endian records, row by row: a view of the data wherever possible.

    An empty cloud that names no coordinates gets `empty_layout`.
    """
    height, width, step = message.height, message.width, message.point_step
    if height * width > MAX_POINTS:
        raise CloudError(f"the cloud has {height * width:,} points; the limit is {MAX_POINTS:,}")
    data = np.frombuffer(message.data, np.uint8)
    if not height * width and len(data):
        raise CloudError(f"the cloud is {height} x {width} points, yet holds {len(data)} bytes")
    try:
        layout = _layout(message)
    except CloudError:
        if height * width:
            raise
        layout = empty_layout
    if not height * width:
        return np.empty(0, layout)

    # Some drivers leave row_step at 0, or count it in points.
    row_step = max(message.row_step, width * step) if len(data) > height * width * step else 0
    row_step = row_step or width * step
    if len(data) < (height - 1) * row_step + width * step:
        size = f"{height} x {width} points of {step} bytes"
        raise CloudError(f"the cloud's data is too short: {len(data)} bytes for {size}")
    rows = np.ndarray((height, width * step), np.uint8, data, strides=(row_step, 1))
    records = np.ascontiguousarray(rows).reshape(-1).view(layout)
    if message.is_bigendian:
        little = np.zeros(len(records), layout.newbyteorder("<"))
        little[:] = records
        return little
    return records


def cloud_of(message: Any, empty_layout: np.dtype = DEFAULT_LAYOUT) -> Cloud:
    """The decoded records with their header."""
    scan = Scan(decode(message, empty_layout), message.height or 1, is_dense=message.is_dense)
    return Cloud(scan, message.header.frame_id, stamp_ns(message))


def _layout(message: Any) -> np.dtype:
    fields: dict[str, tuple[np.dtype, int]] = {}
    for field in message.fields:
        if field.name in _PADDING_NAMES:
            continue
        if field.name in fields:
            raise CloudError(f"the cloud has two fields named {field.name!r}")
        if field.datatype not in _TYPES:
            raise CloudError(f"the field {field.name!r} has the unknown datatype {field.datatype}")
        kind = np.dtype((">" if message.is_bigendian else "<") + _TYPES[field.datatype])
        if field.offset + kind.itemsize * max(field.count, 1) > message.point_step:
            place = f"at offset {field.offset} runs past the point's {message.point_step} bytes"
            raise CloudError(f"the field {field.name!r} {place}")
        fields[field.name] = (
            np.dtype((kind, field.count)) if field.count > 1 else kind,
            field.offset,
        )
    if message.point_step > 1 << 16:
        raise CloudError(f"a point_step of {message.point_step} bytes is not credible")
    layout = layout_of(fields, message.point_step)
    xyz_of(np.empty(0, layout))
    return layout


def describe(records: Array, height: int, make_field: Callable[..., Any]) -> dict[str, Any]:
    """A message's fields other than its header, data and `is_dense`, for little-endian records."""
    codes = {kind: code for code, kind in _TYPES.items()}
    height = height if len(records) else 1
    return {
        "height": height,
        "width": len(records) // height,
        "fields": [
            make_field(
                name=name,
                offset=offset,
                datatype=codes[kind.base.str[1:]],
                count=kind.itemsize // kind.base.itemsize,
            )
            for name, (kind, offset) in fields_of(records.dtype).items()
        ],
        "is_bigendian": False,
        "point_step": records.dtype.itemsize,
        "row_step": len(records) // height * records.dtype.itemsize,
    }


def stamp_ns(message: Any) -> int:
    """The header's stamp, on whatever clock the sender keeps."""
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)
