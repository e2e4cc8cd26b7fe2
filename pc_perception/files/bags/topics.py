"""A bag's topics in ROS 2 terms, whichever ROS recorded them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rosbags.convert.converter import LATCH
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pc_perception.cloud.livox import LIVOX_TYPES, livox_to_cdr
from pc_perception.cloud.pointcloud2 import CLOUD_TYPE
from pc_perception.cloud.transforms import TF_TYPE

CLOUD_TYPES = (CLOUD_TYPE, *LIVOX_TYPES)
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
    alias = TF_TYPE if kind == "tf/msg/tfMessage" else kind
    known = standard_types() if alias in (CLOUD_TYPE, TF_TYPE) else store
    is_livox = kind in LIVOX_TYPES and "uint8 tag" in definition  # the first releases had none
    return Topic(
        name if name.startswith("/") else f"/{name}",
        alias,
        known.generate_msgdef(alias, ros_version=2)[0],
        known.hash_rihs01(alias),
        LATCH if latched or name.endswith("tf_static") else [],
        livox_to_cdr if is_livox else lambda data: store.ros1_to_cdr(data, kind),
    )
