"""Writes ROS 2 bags, as sqlite, which every distribution plays without a plugin."""

import re
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from ruamel.yaml import YAML, YAMLError

from pc_perception.arrays import Array
from pc_perception.cloud.pointcloud2 import CLOUD_TYPE, describe
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.files.atomic import atomic_output
from pc_perception.files.bags.content import known_types
from pc_perception.files.bags.topics import Topic, standard_types

# rosbags insists on a type's hash. Where the input had none, this stands in until closing.
UNKNOWN_HASH = "RIHS01_unknown"
_SIGNATURE = ("written_by", "pc_perception")
_MOST_PENDING = 8
# Where the clouds of scan files go. RViz and the node take this frame as it is.
_FILE_TOPIC, FILE_FRAME = Topic("/points", CLOUD_TYPE), "base_link"


class Sink(ABC):
    """A bag that is being written."""

    @abstractmethod
    def add(self, topic: Topic) -> None:
        """List a topic, even if no message follows."""

    @abstractmethod
    def write(self, topic: Topic, time_ns: int, data: bytes) -> None:
        """Add a message's CDR bytes, which must not change afterwards."""

    def write_scan(self, time_ns: int, records: Array, height: int = 1) -> None:
        """Add a cloud that has no topic or frame of its own."""
        scan = Scan(message_records(records), height)
        self.write(_FILE_TOPIC, time_ns, serialise_cloud(Cloud(scan, FILE_FRAME, time_ns)))


class BagWriter(Sink):
    """Made by `write_bag`. A thread of its own writes while the next cloud is labelled."""

    def __init__(self, path: Path) -> None:
        self._writer, self._links = Writer(path, version=8), dict[Topic, Any]()
        self._thread, self._pending = ThreadPoolExecutor(1), deque[Future[Any]]()

    def __enter__(self) -> "BagWriter":
        self._later(self._open)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._thread:
            try:
                while self._pending and not failure:
                    self._pending.popleft().result()
                if not failure:
                    self._thread.submit(self._writer.close).result()
            finally:
                self._thread.submit(self._writer.abort)

    def add(self, topic: Topic) -> None:
        """List a topic, even if no message follows."""
        self._later(lambda: self._link(topic))

    def write(self, topic: Topic, time_ns: int, data: Any) -> None:
        """Add a message's CDR bytes, which must not change afterwards."""
        self._later(lambda: self._writer.write(self._link(topic), time_ns, data))

    def _later(self, work: Callable[[], Any]) -> None:
        self._pending.append(self._thread.submit(work))
        while self._pending and (self._pending[0].done() or len(self._pending) > _MOST_PENDING):
            self._pending.popleft().result()

    def _open(self) -> None:
        self._writer.open()
        self._writer.set_custom_data(*_SIGNATURE)
        # Large pages write clouds several times as fast. A half-written bag is never kept.
        storage: Any = self._writer.storage
        storage.conn.executescript("PRAGMA journal_mode=OFF; PRAGMA page_size=65536; VACUUM")

    def _link(self, topic: Topic) -> Any:
        if topic not in self._links:
            definition, digest = identity(topic)
            self._links[topic] = self._writer.add_connection(
                topic.name,
                topic.type,
                msgdef=definition,
                rihs01=digest,
                offered_qos_profiles=topic.qos,
            )
        return self._links[topic]


def is_our_bag(folder: Path) -> bool:
    """Whether a folder holds a bag that we wrote, and nothing else."""
    with suppress(OSError, YAMLError, LookupError, TypeError):
        about = YAML(typ="safe").load(folder / "metadata.yaml")["rosbag2_bagfile_information"]
        files = {"metadata.yaml", *about["relative_file_paths"]}
        key, value = _SIGNATURE
        return about["custom_data"][key] == value and {p.name for p in folder.iterdir()} <= files
    return False


def identity(topic: Topic) -> tuple[str, str]:
    """Its type's definition and hash, worked out where the input had none."""
    if topic.definition and topic.digest:
        return topic.definition, topic.digest
    with suppress(TypesysError, KeyError):
        if not topic.definition:
            known = known_types()
            return known.generate_msgdef(topic.type, ros_version=2)[0], known.hash_rihs01(
                topic.type
            )
        store = get_typestore(Stores.EMPTY)
        store.register(get_types_from_msg(topic.definition, topic.type))
        return topic.definition, store.hash_rihs01(topic.type)
    return topic.definition, UNKNOWN_HASH


@contextmanager
def write_bag(path: Path) -> Iterator[BagWriter]:
    """The bag appears at `path` only once it is whole."""
    with atomic_output(path) as staged:
        # rosbags puts the path into a URI as it is, where ?, # and % would name another file.
        name = re.sub("[?#%]", "_", staged.name)
        with tempfile.TemporaryDirectory() as plain:
            Path(plain, "link").symlink_to(staged.parent.resolve())
            with BagWriter(Path(plain, "link", name)) as writer:
                yield writer
        staged.with_name(name).rename(staged)
        metadata = staged / "metadata.yaml"
        if UNKNOWN_HASH in (text := metadata.read_text(encoding="utf-8")):
            metadata.write_text(text.replace(UNKNOWN_HASH, "''"), encoding="utf-8")
            with closing(sqlite3.connect(next(staged.glob("*.db3")))) as database, database:
                database.execute(
                    "DELETE FROM message_definitions WHERE encoded_message_definition = ''"
                )
                for table in ("topics", "message_definitions"):
                    blank = "type_description_hash = '' WHERE type_description_hash = ?"
                    database.execute(f"UPDATE {table} SET {blank}", (UNKNOWN_HASH,))
                database.execute(
                    "UPDATE metadata SET metadata = replace(metadata, ?, ?)", (UNKNOWN_HASH, "''")
                )


def serialise_cloud(cloud: Cloud) -> Any:
    """A PointCloud2's CDR bytes."""
    types = standard_types().types
    scan = cloud.scan
    stamp = types["builtin_interfaces/msg/Time"](*divmod(cloud.stamp_ns, 10**9))
    message = types[CLOUD_TYPE](
        header=types["std_msgs/msg/Header"](stamp, cloud.frame_id),
        data=scan.records.view(np.uint8),
        is_dense=scan.is_dense,
        **describe(scan.records, scan.height, types["sensor_msgs/msg/PointField"]),
    )
    return standard_types().serialize_cdr(message, CLOUD_TYPE)


def message_records(records: Array) -> Array:
    """A file's records, packed, in the types that PointField has: it has no 64-bit integers."""
    columns = {name: records[name] for name in records.dtype.names or ()}
    wide = {n: v.astype(np.float64) for n, v in columns.items() if v.dtype.str[1:] in ("i8", "u8")}
    return from_columns(columns | wide)
