"""Bags written by the libraries themselves, in each form that recorders use."""

from typing import NamedTuple

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pc_perception.cloud.mount import quaternion_from_rotation, rotation_from_rpy
from pc_perception.cloud.pointcloud2 import decode
from support.layouts import message_of

CLOUD, TF, TEXT = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage", "std_msgs/msg/String"
START_NS = 1_600_000_000_000_000_000
PERIOD_NS = 200_000_000
FIRST_STAMP_S = 614
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
FORMS = ("sqlite", "mcap", "sqlite-file", "sqlite-message", "mcap-storage", "ros1", "ros1-mcap")


class Tf(NamedTuple):
    """`links` are parent, child, angles and perhaps a shift. The stamp is on a clock of its own."""

    topic: str
    time_ns: int
    links: list
    stamp_ns: int = 10**18


def header(store, frame, stamp_ns):
    extra = {"seq": 0} if "seq" in dict(store.fielddefs["std_msgs/msg/Header"][1]) else {}
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return store.types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame, **extra)


def tf_message(store, links, stamp_ns):
    def stamped(parent, child, rpy, shift=(0, 0, 0)):
        def make(name, *values):
            return store.types[f"geometry_msgs/msg/{name}"](*values)

        turn = make("Quaternion", *quaternion_from_rotation(rotation_from_rpy(*rpy)))
        pose = make("Transform", make("Vector3", *shift), turn)
        return make("TransformStamped", header(store, parent, stamp_ns), child, pose)

    return store.types[TF]([stamped(*link) for link in links])


def _messages(store, clouds, tf, topics, frame):
    types = store.types
    for topic, time_ns, links, stamp_ns in tf:
        yield topic, TF, time_ns, tf_message(store, links, stamp_ns)
    for index, cloud in enumerate(clouds):
        content = vars(cloud if hasattr(cloud, "point_step") else message_of(cloud)).copy()
        content["fields"] = [
            types["sensor_msgs/msg/PointField"](**vars(f)) for f in content["fields"]
        ]
        content["data"] = np.frombuffer(content["data"], np.uint8)
        content["header"] = header(store, frame, (FIRST_STAMP_S + index) * 10**9)
        time_ns = START_NS + index * PERIOD_NS
        for topic in topics:
            yield topic, CLOUD, time_ns, types[CLOUD](**content)
        yield "/note", TEXT, time_ns + 1, types[TEXT](f"note {index}")


def write(path, clouds, form="sqlite", roll_deg=None, topics=("/lidar",), tf=(), frame="lidar"):
    """Returns the bag's path, which for ROS 1 has an extension."""
    store = ROS1 if form.startswith("ros1") else ROS2
    serialise = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
    if roll_deg is not None:
        tf = [Tf("/tf_static", START_NS, [("base_link", "lidar", (roll_deg, 0, 0), (0, 0, 1))])]
    messages = sorted(_messages(store, clouds, tf, topics, frame), key=lambda message: message[2])
    links = {}
    if form == "ros1-mcap":
        with (path := path.with_suffix(".mcap")).open("wb") as file:
            writer = McapWriter(file, chunk_size=1000)
            writer.start("ros1")
            for topic, kind, time_ns, message in messages:
                if topic not in links:
                    definition = store.generate_msgdef(kind)[0].encode()
                    schema = writer.register_schema(kind.replace("/msg", ""), "ros1msg", definition)
                    links[topic] = writer.register_channel(topic, "ros1", schema)
                writer.add_message(links[topic], time_ns, bytes(serialise(message, kind)), time_ns)
            writer.finish()
        return path
    if form == "ros1":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        writer.chunk_threshold = 1000
    else:
        storage, _, mode = form.upper().replace("SQLITE", "SQLITE3").partition("-")
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        if mode:
            writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, kind, time_ns, message in messages:
            if topic not in links:
                links[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(links[topic], time_ns, serialise(message, kind))
    return path


def read(path, only=None):
    """Each topic's times and messages, through rosbags alone."""
    topics = {}
    with rosbag2.Reader(path) as reader:
        for link, time_ns, data in reader.messages():
            if only in (None, link.topic):
                message = ROS2.deserialize_cdr(data, link.msgtype)
                topics.setdefault(link.topic, []).append((time_ns, message))
    return topics


def labels_in(path, topic="/lidar"):
    return [decode(message)["label"] for _, message in read(path, topic)[topic]]
