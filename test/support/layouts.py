"""PointCloud2 messages as real drivers lay them out, without ROS."""

from types import SimpleNamespace

import numpy as np

CODES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}
_OUSTER = "t:u4@16 ring:u2@20 range:u4@24 "
_XYZIRT = "intensity:f4@12 ring:u2@16 timestamp:f8@18"
_XYZIRC = "intensity:u1@12 return_type:u1@13 channel:u2@14"
# Each one's point_step, and its fields after x, y and z as name:type@offset*count.
LAYOUTS = {
    "velodyne": (22, "intensity:f4@12 ring:u2@16 time:f4@18"),
    "velodyne foxy, gazebo 9": (18, "intensity:f4@12 ring:u2@16"),
    "velodyne pcl, ouster xyzir, nebula": (32, "intensity:f4@16 ring:u2@20"),
    "ouster": (
        48,
        "intensity:f4@16 t:u4@20 reflectivity:u2@24 ring:u2@26 ambient:u2@28 range:u4@32",
    ),
    "ouster 2020": (
        48,
        "intensity:f4@16 t:u4@20 reflectivity:u2@24 ring:u1@26 noise:u2@28 range:u4@32",
    ),
    "ouster native": (
        48,
        _OUSTER + "signal:u2@28 reflectivity:u1@30 flags:u1@31 near_ir:u2@32 window:u1@34",
    ),
    "ouster dual": (
        48,
        _OUSTER + "signal:u2@28 reflectivity:u1@30 near_ir:u2@32 flags:u1@34 window:u1@35",
    ),
    "ouster legacy": (48, _OUSTER + "signal:u2@28 near_ir:u2@30 reflectivity:u1@32 flags:u1@33"),
    "ouster low data": (48, _OUSTER + "reflectivity:u1@28 near_ir:u2@30 flags:u1@32"),
    "livox": (26, "intensity:f4@12 tag:u1@16 line:u1@17 timestamp:f8@18"),
    "hesai, robosense xyzirt": (26, _XYZIRT),
    "robosense, carla": (16, "intensity:f4@12"),
    "robosense xyzif": (17, "intensity:f4@12 feature:u1@16"),
    "robosense xyzirtf": (27, _XYZIRT + " feature:u1@26"),
    "autoware": (16, _XYZIRC),
    "nebula xyzircaedt": (
        32,
        _XYZIRC + " azimuth:f4@16 elevation:f4@20 distance:f4@24 time_stamp:u4@28",
    ),
    "nebula ex": (
        48,
        "intensity:f4@16 ring:u2@20 azimuth:f4@24 distance:f4@28 return_type:u1@32"
        " time_stamp:f8@40",
    ),
    "gazebo": (32, "intensity:f4@16 ring:u2@24"),
    "isaac": (12, ""),
    "isaac extras": (41, "intensity:f4@12 timestamp:u4@16*2 object_id:u4@24*4 echo_id:u1@40"),
    "carla semantic": (24, "CosAngle:f4@12 ObjIdx:u4@16 ObjTag:u4@20"),
    "realsense": (20, "rgb:f4@16"),
    "luminar": (32, "intensity:f4@16 time_sec:u4@20 time_nsec:u4@24 laser_id:u2@28"),
    "pcl normals": (48, "intensity:f4@32 normal_x:f4@16 normal_y:f4@20 normal_z:f4@24"),
}
INTENSITIES = ("intensity", "signal", "reflectivity")


def driver_records(layout, xyz, intensity, order="<"):
    """Other fields and the padding hold noise."""
    step, extra = LAYOUTS[layout]
    names, formats, offsets = [], [], []
    for field in f"x:f4@0 y:f4@4 z:f4@8 {extra}".split():
        name, kind, offset, *count = (
            field.replace(":", " ").replace("@", " ").replace("*", " ").split()
        )
        names.append(name)
        formats.append((order + kind, tuple(map(int, count))))
        offsets.append(int(offset))
    kind = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": step})
    records = np.random.default_rng(0).integers(0, 100, len(xyz) * step, np.uint8).view(kind)
    records["x"], records["y"], records["z"] = np.transpose(xyz)
    for name in set(INTENSITIES) & set(names):
        records[name] = intensity
    return records


def message_of(records, height=1, **changes):
    kind, width = records.dtype, len(records) // height
    fields = [
        SimpleNamespace(
            name=name,
            offset=kind.fields[name][1],
            datatype=CODES[kind[name].base.str[1:]],
            count=int(np.prod(kind[name].shape)),
        )
        for name in kind.names
    ]
    content = {
        "height": height,
        "width": width,
        "fields": fields,
        "point_step": kind.itemsize,
        "row_step": width * kind.itemsize,
        "is_bigendian": kind[0].byteorder == ">",
        "is_dense": True,
        "data": records.view(np.uint8).tobytes(),
    }
    return SimpleNamespace(**content | changes)
