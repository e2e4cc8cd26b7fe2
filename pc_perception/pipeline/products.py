"""The topics of objects and the costmap: their types, and their content as plain values.

The node and the bag writer each turn that content into their own library's messages. A field that
is left out keeps its default.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import STREET, Classes
from pc_perception.cloud.mount import quaternion_from_rotation, rotation_from_rpy
from pc_perception.cloud.pointcloud2 import CLOUD_TYPE, describe
from pc_perception.pipeline.frame import Frame
from pc_perception.pipeline.tracking import TrackedObject

Content = dict[str, object]

LABEL_INFO_TYPE = "vision_msgs/msg/LabelInfo"
NO_LABEL = 255
TRACK = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "z")),
        ("id", "<u4"),
        ("label", "<u4"),
        *((name, "<f4") for name in ("confidence", "length", "width", "height", "yaw")),
        *((name, "<f4") for name in ("vx", "vy", "vz", "age_s")),
    ]
)
# Of visualization_msgs/Marker.
_ARROW, _CUBE, _TEXT = 0, 1, 9
_DELETE_ALL = 3
_BOX_OPACITY = 0.4
_THINNEST_BOX_M = 0.05
_TEXT_HEIGHT_M = 0.3
_ARROW_THICKNESS_M = 0.08
_SLOWEST_ARROW = 0.3


def _vector(values: Array | tuple[float, ...], names: str = "xyz") -> Content:
    return dict(zip(names, map(float, values), strict=True))


def _header(frame: Frame, stamp_ns: int) -> Content:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    stamp = {"sec": seconds, "nanosec": nanoseconds}
    return {"stamp": stamp, "frame_id": frame.cloud.anchor.frame_id}


def _pose(frame: Frame, position: Array, yaw: float) -> Content:
    to_frame = frame.cloud.anchor.to_frame
    turn = quaternion_from_rotation(to_frame @ rotation_from_rpy(0, 0, math.degrees(yaw)))
    return {"position": _vector(to_frame @ position), "orientation": _vector(turn, "xyzw")}


def _objects(frame: Frame, stamp_ns: int) -> Content:
    header = _header(frame, stamp_ns)

    def detection(thing: TrackedObject) -> Content:
        pose = _pose(frame, thing.centre, thing.yaw)
        hypothesis = {"class_id": thing.class_name, "score": thing.confidence}
        return {
            "header": header,
            "results": [{"hypothesis": hypothesis, "pose": {"pose": pose}}],
            "bbox": {"center": pose, "size": _vector(thing.size)},
            "id": str(thing.id),
        }

    return {"header": header, "detections": [detection(thing) for thing in frame.objects]}


def _tracks(frame: Frame, stamp_ns: int) -> Content:
    to_frame = frame.cloud.anchor.to_frame
    labels = {name: label for label, name in enumerate(frame.cloud.classes.names)}
    rows = [
        (
            *to_frame @ thing.centre,
            thing.id,
            labels.get(thing.class_name, NO_LABEL),
            thing.confidence,
            *thing.size,
            thing.yaw,
            *to_frame @ thing.velocity,
            thing.age_s,
        )
        for thing in frame.objects
    ]
    records = np.array(rows, TRACK)
    content = {"header": _header(frame, stamp_ns), "data": records.view(np.uint8), "is_dense": True}
    return content | describe(records, 1, dict)


def _markers(frame: Frame, stamp_ns: int) -> Content:
    header = _header(frame, stamp_ns)
    markers: list[Content] = [{"header": header, "action": _DELETE_ALL}]
    for thing in frame.objects:
        rgb = np.array(STREET.colours[STREET.names.index(thing.class_name)]) / 255
        common = {"header": header, "id": thing.id, "color": _vector((*rgb, 1), "rgba")}
        box = {
            "ns": "boxes",
            "type": _CUBE,
            "pose": _pose(frame, thing.centre, thing.yaw),
            "scale": _vector(np.maximum(thing.size, _THINNEST_BOX_M)),
            "color": _vector((*rgb, _BOX_OPACITY), "rgba"),
        }
        name = {
            "ns": "names",
            "type": _TEXT,
            "pose": _pose(
                frame, np.add(thing.centre, (0, 0, thing.size[2] / 2 + _TEXT_HEIGHT_M)), 0
            ),
            "scale": {"z": _TEXT_HEIGHT_M},
            "text": f"{thing.class_name} {thing.id}",
        }
        markers += [common | box, common | name]
        x, y, _ = thing.velocity
        if (speed := math.hypot(x, y)) > _SLOWEST_ARROW:
            arrow = {
                "ns": "velocities",
                "type": _ARROW,
                "pose": _pose(frame, thing.centre, math.atan2(y, x)),
                "scale": _vector((speed, _ARROW_THICKNESS_M, _ARROW_THICKNESS_M)),
            }
            markers.append(common | arrow)
    return {"markers": markers}


def _costmap(frame: Frame, stamp_ns: int) -> Content:
    costmap = frame.costmap
    header = _header(frame, stamp_ns)
    info = {
        "map_load_time": header["stamp"],
        "resolution": costmap.resolution_m,
        "width": costmap.cells.shape[1],
        "height": costmap.cells.shape[0],
        "origin": _pose(frame, np.append(costmap.origin, costmap.ground_z_m), 0),
    }
    return {"header": header, "info": info, "data": costmap.cells.ravel()}


def label_info(classes: Classes) -> Content:
    """Of `LABEL_INFO_TYPE`."""
    entries = [{"class_id": k, "class_name": name} for k, name in enumerate(classes.names)]
    return {"class_map": entries}


@dataclass(frozen=True)
class Product:
    """`content` takes a frame and its cloud's stamp in nanoseconds."""

    type_name: str
    content: Callable[[Frame, int], Content]


PRODUCTS = {
    "objects": Product("vision_msgs/msg/Detection3DArray", _objects),
    "tracks": Product(CLOUD_TYPE, _tracks),
    "markers": Product("visualization_msgs/msg/MarkerArray", _markers),
    "costmap": Product("nav_msgs/msg/OccupancyGrid", _costmap),
}
