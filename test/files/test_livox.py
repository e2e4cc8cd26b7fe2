from pathlib import Path

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import bags

from pc_perception.cloud.livox import decode_livox
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.errors import CloudError
from pc_perception.files.bags import Bag

MESSAGES = Path(__file__).parents[1] / "ros" / "messages"
TIME_BASE = 1_700_000_000_000_000_000


def custom_message(store, package, records, frame):
    """Built point by point, from the definitions that the generated type has."""
    for name in ("CustomPoint", "CustomMsg"):
        text = (MESSAGES / f"livox_ros_driver2/msg/{name}.msg").read_text()
        store.register(get_types_from_msg(text, f"{package}/msg/{name}"))
    point = store.types[f"{package}/msg/CustomPoint"]
    points = [
        point(1024 * k, x, y, z, int(255 * level), 16, k % 4)
        for k, (x, y, z, level) in enumerate(records.tolist())
    ]
    header = bags.header(store, frame, 7 * 10**9)
    kind = store.types[f"{package}/msg/CustomMsg"]
    return kind(header, TIME_BASE, len(points), 1, np.zeros(3, np.uint8), points)


@pytest.mark.parametrize("frame", ["livox_frame", "livox"])
@pytest.mark.parametrize(("ros1", "package"), [(1, "livox_ros_driver"), (0, "livox_ros_driver2")])
def test_a_bag_of_custom_messages_is_found_kept_and_labelled(
    cli, tmp_path, plain, segmenter, ros1, package, frame
):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    parts = [plain[::8], plain[:0]]
    messages = [custom_message(store, package, part, frame) for part in parts]
    kind = messages[0].__msgtype__
    path = tmp_path / ("in.bag" if ros1 else "in")
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9) as writer:
        link = writer.add_connection("/livox/lidar", kind, typestore=store)
        for time_ns, message in enumerate(messages):
            serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
            writer.write(link, time_ns, serialise(message, kind))
    assert cli("segment", path, "-o", "out")[0] == 0

    (_, answer), (_, empty) = bags.read("out", "/livox/lidar/labeled")["/livox/lidar/labeled"]
    records = decode(answer)
    assert (answer.header.frame_id, answer.header.stamp.sec, empty.width) == (frame, 7, 0)
    assert all((records[axis] == parts[0][axis]).all() for axis in "xyz")
    assert (records["line"][5], records["timestamp"][5]) == (1, TIME_BASE + 5 * 1024)
    assert (records["label"] == segmenter.segment_records(records).labels).all()

    ros2 = get_typestore(Stores.ROS2_HUMBLE)
    expected = ros2.serialize_cdr(custom_message(ros2, package, parts[0], frame), kind)
    with Bag(tmp_path / "out") as bag:
        assert bytes(next(bag.messages(["/livox/lidar"]))[2]) == bytes(expected)


def test_a_cut_message_is_malformed(plain):
    store = get_typestore(Stores.ROS2_HUMBLE)
    message = custom_message(store, "livox_ros_driver2", plain[:3], "livox")
    data = store.serialize_cdr(message, message.__msgtype__, little_endian=False)
    assert (decode_livox(data).scan.records["x"] == plain["x"][:3]).all()
    for size in range(len(data)):
        with pytest.raises(CloudError, match="not a whole"):
            decode_livox(data[:size])
