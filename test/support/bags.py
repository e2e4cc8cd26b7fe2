"""Bags written by the libraries themselves, in each form that recorders use."""

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pc_perception.cloud.pointcloud2 import decode
from support.layouts import message_of

CLOUD, TF, TEXT = "sensor_msgs/msg/PointCloud2", "tf2_msgs/msg/TFMessage", "std_msgs/msg/String"
START_NS = 1_600_000_000_000_000_000
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
FORMS = ("sqlite", "mcap", "sqlite-file", "sqlite-message", "mcap-storage", "ros1", "ros1-mcap")


def _messages(store, clouds, roll_deg, topics):
    types = store.types

    def header(frame, seconds):
        extra = {"seq": 0} if store is ROS1 else {}
        stamp = types["builtin_interfaces/msg/Time"](seconds, 0)
        return types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame, **extra)

    if roll_deg is not None:
        half = np.radians(roll_deg) / 2
        turn = types["geometry_msgs/msg/Quaternion"](np.sin(half), 0, 0, np.cos(half))
        pose = types["geometry_msgs/msg/Transform"](
            types["geometry_msgs/msg/Vector3"](0, 0, 1), turn
        )
        stamped = types["geometry_msgs/msg/TransformStamped"](
            header("base_link", 10**9), "lidar", pose
        )
        yield "/tf_static", TF, START_NS, types[TF]([stamped])
    for index, cloud in enumerate(clouds):
        content = vars(cloud if hasattr(cloud, "point_step") else message_of(cloud)).copy()
        content["fields"] = [
            types["sensor_msgs/msg/PointField"](**vars(f)) for f in content["fields"]
        ]
        content["data"] = np.frombuffer(content["data"], np.uint8)
        time_ns = START_NS + index * 200_000_000
        for topic in topics:
            yield (
                topic,
                CLOUD,
                time_ns,
                types[CLOUD](header=header("lidar", 614 + index), **content),
            )
        yield "/note", TEXT, time_ns + 1, types[TEXT](f"note {index}")


def write(path, clouds, form="sqlite", roll_deg=None, topics=("/lidar",)):
    """Returns the bag's path, which for ROS 1 has an extension."""
    store = ROS1 if form.startswith("ros1") else ROS2
    serialise = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
    messages, links = _messages(store, clouds, roll_deg, topics), {}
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
