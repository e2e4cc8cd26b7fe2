"""Decodes and locates the clouds among a bag's messages, as the node would."""

import logging
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace

from pc_perception.cloud.cdr import CdrReader
from pc_perception.cloud.fields import AUTOMATIC
from pc_perception.cloud.livox import LIVOX_TYPES, decode_livox
from pc_perception.cloud.location import POSE_WAIT_S, Frames
from pc_perception.cloud.pointcloud2 import cloud_of
from pc_perception.cloud.scan import Cloud
from pc_perception.cloud.transforms import (
    ODOMETRY_TYPE,
    TF_TYPE,
    TransformTree,
    is_static,
    tf_topics,
)
from pc_perception.errors import CloudError, FileError
from pc_perception.files.bags.reader import Bag, deserialise
from pc_perception.files.bags.topics import Topic

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Message:
    """As recorded, in CDR bytes. A well-formed cloud on the chosen topic comes decoded too."""

    topic: Topic
    time_ns: int
    data: bytes
    cloud: Cloud | None = None


def decode_cloud(topic: Topic, data: bytes) -> Cloud:
    """A PointCloud2 or a Livox CustomMsg."""
    return decode_livox(data) if topic.type in LIVOX_TYPES else cloud_of(deserialise(topic, data))


class BagClouds:
    """`skipped` names the malformed clouds met so far."""

    def __init__(
        self, bag: Bag, topic: str | None, frames: Frames, odometry: str | None = None
    ) -> None:
        self._bag = bag
        self._frames = frames
        self.topic = bag.cloud_topic(topic)
        carrying = {topic.name for topic in bag.topics if topic.type == TF_TYPE}
        self.tf_topics = tf_topics(carrying, self.topic) if frames.base else []
        self._odometry = self._odometry_topic(odometry)
        if self._odometry:
            _, _, first = next(bag.messages([self._odometry]))
            self._frames = frames = replace(
                frames, fixed=CdrReader(first, ODOMETRY_TYPE).header()[1]
            )
        self.skipped: set[str] = set()
        self._static = self._tree_of([name for name in self.tf_topics if is_static(name)])
        if not self._odometry and frames.missing_from(self._static.frames):
            known = self._tree_of(self.tf_topics).frames
            if known and (missing := frames.missing_from(known)):
                raise FileError(f"{bag.path}: {missing}")

    def _odometry_topic(self, wanted: str | None) -> str | None:
        """The wanted one. `auto` takes the only one, in a bag that has no moving transforms."""
        found = sorted(
            {t.name for t, n in self._bag.topics.items() if n and t.type == ODOMETRY_TYPE}
        )
        if wanted == AUTOMATIC:
            return found[0] if len(found) == 1 and all(map(is_static, self.tf_topics)) else None
        name = wanted and f"/{wanted.lstrip('/')}"
        if name and name not in found:
            listed = ", ".join(found) or "none"
            raise FileError(f"{self._bag.path} has no odometry on {wanted}; it has {listed}")
        return name

    def __iter__(self) -> Iterator[Cloud]:
        for message in self.messages([self.topic, self._odometry or "", *self.tf_topics]):
            if message.cloud is not None:
                yield message.cloud

    def messages(self, names: Collection[str] | None = None) -> Iterator[Message]:
        """Those topics' messages, or all, in order.

        A cloud is located once the bag has run on for as long as the node would wait for its pose.
        """
        tree = deepcopy(self._static)
        moving = {name for name in self.tf_topics if not is_static(name)}
        waiting: deque[Message] = deque()
        for message in self._decoded(names):
            while waiting and not self._waits(waiting[0], message.time_ns):
                yield self._located(waiting.popleft(), tree)
            with suppress(CloudError):
                if message.topic.name == self._odometry:
                    tree.add_odometry(message.data)
                elif message.topic.name in moving:
                    tree.add_message(message.data, static=False)
            waiting.append(message)
        for message in waiting:
            yield self._located(message, tree)

    def cloud_at(self, time_ns: int) -> Cloud:
        """The first well-formed cloud from that recording time on. It is not located."""
        for topic, _, data in self._bag.messages([self.topic], time_ns):
            with suppress(CloudError):
                return decode_cloud(topic, data)
        raise FileError(f"{self._bag.path} has changed while it was being read")

    @staticmethod
    def _waits(message: Message, now_ns: int) -> bool:
        return message.cloud is not None and 0 <= now_ns - message.time_ns <= POSE_WAIT_S * 1e9

    def _located(self, message: Message, tree: TransformTree) -> Message:
        if (cloud := message.cloud) is None:
            return message
        location = self._frames.locate(tree, cloud.frame_id, cloud.stamp_ns)
        return replace(message, cloud=replace(cloud, location=location))

    def _decoded(self, names: Collection[str] | None) -> Iterator[Message]:
        count = 0
        for topic, time_ns, data in self._bag.messages(names):
            cloud = None
            if topic.name == self.topic:
                name = f"{count:06d}"
                count += 1
                try:
                    cloud = replace(decode_cloud(topic, data), name=name, time_ns=time_ns)
                except CloudError as error:
                    self._skip(name, error)
            yield Message(topic, time_ns, data, cloud)
        if count and len(self.skipped) == count:
            raise FileError(f"every cloud on {self.topic} in {self._bag.path} is malformed")

    def _skip(self, name: str, error: CloudError) -> None:
        if not self.skipped:
            _logger.warning("%s: message %s is malformed: %s", self._bag.path, name, error)
        self.skipped.add(name)

    def _tree_of(self, names: list[str]) -> TransformTree:
        tree = TransformTree()
        for topic, _, data in self._bag.messages(names):
            with suppress(CloudError):
                tree.add_message(data, static=is_static(topic.name))
        return tree
