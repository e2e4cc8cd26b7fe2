"""Writes a ROS 2 bag as one MCAP file, which can also hold channels that are not ROS's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import Attachment, Channel, Message, Schema
from mcap.writer import CompressionType, Writer
from rosbags.rosbag2.metadata import dump_qos_v8

from pc_perception.files.atomic import atomic_output
from pc_perception.files.bags.topics import Topic
from pc_perception.files.bags.writer import UNKNOWN_HASH, Sink, identity

_LIBRARY = "pc_perception"
_NO_SCHEMA = 0


class McapWriter(Sink):
    """Made by `write_mcap`."""

    def __init__(self, file: BinaryIO) -> None:
        self._writer = Writer(file, compression=CompressionType.NONE)
        self._writer.start("ros2", _LIBRARY)
        self._channels: dict[object, int] = {}

    def add(self, topic: Topic) -> None:
        """List a topic, even if no message follows."""
        if topic in self._channels:
            return
        definition, digest = identity(topic)
        encoding = "ros2idl" if "\nIDL: " in definition else "ros2msg"
        schema = self._writer.register_schema(topic.type, encoding, definition.encode())
        notes = {"offered_qos_profiles": dump_qos_v8(topic.qos)}
        if digest != UNKNOWN_HASH:
            notes["topic_type_hash"] = digest
        self._channels[topic] = self._writer.register_channel(topic.name, "cdr", schema, notes)

    def write(self, topic: Topic, time_ns: int, data: bytes) -> None:
        """Add a message's CDR bytes."""
        self.add(topic)
        self._writer.add_message(self._channels[topic], time_ns, bytes(data), time_ns)

    def copy_message(self, schema: Schema | None, channel: Channel, message: Message) -> None:
        """Add a message of another MCAP file as it is."""
        key = (channel.topic, channel.message_encoding, schema and schema.data)
        if key not in self._channels:
            number = _NO_SCHEMA
            if schema:
                number = self._writer.register_schema(schema.name, schema.encoding, schema.data)
            self._channels[key] = self._writer.register_channel(
                channel.topic, channel.message_encoding, number, channel.metadata
            )
        self._writer.add_message(
            self._channels[key],
            message.log_time,
            message.data,
            message.publish_time,
            message.sequence,
        )

    def copy_attachment(self, file: Attachment) -> None:
        """Add an attachment of another MCAP file as it is."""
        self._writer.add_attachment(
            file.create_time, file.log_time, file.name, file.media_type, file.data
        )

    def finish(self) -> None:
        """Write the index."""
        self._writer.finish()


@contextmanager
def write_mcap(path: Path) -> Iterator[McapWriter]:
    """The file appears at `path` only once it is whole."""
    with atomic_output(path) as staged, staged.open("wb") as file:
        writer = McapWriter(file)
        yield writer
        writer.finish()


def is_our_mcap(path: Path) -> bool:
    """Whether we wrote that file."""
    with suppress(OSError, McapError, ValueError), path.open("rb") as file:
        return SeekingReader(file).get_header().library == _LIBRARY
    return False
