"""Serialises a message from plain values, with no ROS installed."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore

from pc_perception.files.bags.topics import standard_types
from pc_perception.resources import CONFIG

_NUMPY_NAMES = {"bool": "bool", "byte": "uint8", "char": "uint8"}


@cache
def known_types() -> Typestore:
    """The common messages, and those of vision_msgs that we publish."""
    store = standard_types()
    for path in sorted((CONFIG / "vision_msgs").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"vision_msgs/msg/{path.stem}"))
    return store


def serialise_content(type_name: str, content: Mapping[str, object]) -> Any:
    """CDR bytes. A field that is left out is zero or empty."""
    return known_types().serialize_cdr(_message(type_name, content), type_name)


def _message(type_name: str, content: Mapping[str, object]) -> object:
    store = known_types()
    fields = store.fielddefs[type_name][1]
    return store.types[type_name](
        **{name: _value(kind, content.get(name)) for name, kind in fields}
    )


def _value(kind: Any, given: Any) -> Any:
    node, details = kind
    if node == Nodetype.NAME:
        return _message(details, given or {})
    if node == Nodetype.BASE:
        return given if given is not None else "" if details[0] == "string" else 0
    item, length = details
    if item[0] == Nodetype.NAME:
        return [_value(item, one) for one in given or ()]
    if given is not None:
        return given
    return np.zeros(length * (node == Nodetype.ARRAY), _NUMPY_NAMES.get(item[1][0], item[1][0]))
