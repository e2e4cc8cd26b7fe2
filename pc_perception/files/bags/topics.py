"""A bag's topics in ROS 2 terms, whichever ROS recorded them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rosbags.convert.converter import LATCH
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_HEADER = "std_msgs/msg/Header"


@cache
def standard_types() -> Typestore:
    """The common messages, which serve bags that hold no definitions too."""
    return get_typestore(Stores.ROS2_HUMBLE)


@dataclass(frozen=True)
class Topic:
    """`definition` and `digest` are empty where the bag has none."""

    name: str
    type: str
    definition: str = field(default="", compare=False)
    digest: str = field(default="", compare=False)
    qos: list[Any] = field(default_factory=list, compare=False)
    to_cdr: Callable[[bytes], Any] | None = field(default=None, compare=False)


def ros1_topic(name: str, kind: str, definition: str, *, latched: bool) -> Topic:
    """A topic whose messages are converted to ROS 2's encoding as they are read."""
    kind = kind if "/msg/" in kind else kind.replace("/", "/msg/")
    store = get_typestore(Stores.EMPTY)
    header = {_HEADER: standard_types().fielddefs[_HEADER]}  # ROS 2's has no `seq`
    store.register(get_types_from_msg(definition, kind) | header)
    # Two old names for what ROS 2 has under one.
    alias = "tf2_msgs/msg/TFMessage" if kind == "tf/msg/tfMessage" else kind
    known = standard_types() if alias in (CLOUD_TYPE, "tf2_msgs/msg/TFMessage") else store
    return Topic(
        name if name.startswith("/") else f"/{name}",
        alias,
        known.generate_msgdef(alias, ros_version=2)[0],
        known.hash_rihs01(alias),
        LATCH if latched or name.lstrip("/") == "tf_static" else [],
        lambda data: store.ros1_to_cdr(data, kind),
    )
