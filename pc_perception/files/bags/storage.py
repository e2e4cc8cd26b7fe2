"""One storage file of a bag: sqlite, MCAP or ROS 1's own."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from mcap.data_stream import ReadDataStream
from mcap.reader import SeekingReader
from mcap.records import Attachment, Channel, Chunk, ChunkIndex, Message, Schema
from mcap.stream_reader import get_chunk_data_stream
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2.metadata import parse_qos

from pc_perception.files.bags.topics import Topic, ros1_topic

_RECORD_HEADER_BYTES = 9
_Record = tuple[Schema | None, Channel, Message]


class Storage(Protocol):
    """`counts` holds every topic, and how many messages it has."""

    counts: dict[Topic, int]

    def messages(
        self, names: Collection[str], start_ns: int | None
    ) -> Iterator[tuple[Topic, int, bytes]]:
        """Those topics' stored bytes, with their recording times, in order."""


def open_storage(path: Path, stack: ExitStack, note: Callable[[str], None]) -> Storage:
    """Open a file that is whole. It is closed with the stack. `note` is told of damage."""
    return Mcap(path, stack, note) if path.suffix == ".mcap" else _Rosbags(path, stack)


class _Rosbags:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        library: Any = rosbag1 if path.suffix == ".bag" else rosbag2
        self._reader = stack.enter_context(library.Reader(path))
        self._topics, self.counts = {}, dict[Topic, int]()
        for link in self._reader.connections:
            if library is rosbag1:
                latched = bool(link.ext.latching)
                topic = ros1_topic(link.topic, link.msgtype, link.msgdef.data, latched=latched)
            else:
                qos = link.ext.offered_qos_profiles
                topic = Topic(link.topic, link.msgtype, link.msgdef.data, link.digest, qos)
            self._topics[link.id] = topic
            self.counts[topic] = self.counts.get(topic, 0) + link.msgcount

    def messages(
        self, names: Collection[str], start_ns: int | None
    ) -> Iterator[tuple[Topic, int, bytes]]:
        links = [link for link in self._reader.connections if self._topics[link.id].name in names]
        for link, time_ns, data in self._reader.messages(links, start_ns) if links else ():
            yield self._topics[link.id], time_ns, data


class Mcap:
    """Through the `mcap` library, because rosbags refuses ROS 1 messages in this container."""

    def __init__(self, path: Path, stack: ExitStack, note: Callable[[str], None]) -> None:
        self._file = stack.enter_context(path.open("rb"))
        self._note = note
        self._reader = SeekingReader(self._file, validate_crcs=True)
        summary = self._reader.get_summary()
        if summary is None or summary.statistics is None:
            raise ValueError("it has no index")
        if summary.statistics.message_count and not (summary.channels and summary.chunk_indexes):
            raise ValueError("it has no index")
        self._chunks = summary.chunk_indexes
        self._topics, self._stored_names, self.counts = {}, {}, dict[Topic, int]()
        self._foreign_channels: dict[int, str] = {}
        self._attachments = [index.name for index in summary.attachment_indexes]
        for number, channel in summary.channels.items():
            schema, notes = summary.schemas.get(channel.schema_id), channel.metadata
            if schema is None or channel.message_encoding not in ("ros1", "cdr"):
                self._foreign_channels[number] = channel.topic
                continue
            if channel.message_encoding == "ros1":
                latched = notes.get("latching") in ("1", "true")
                topic = ros1_topic(
                    channel.topic, schema.name, schema.data.decode(), latched=latched
                )
            else:
                qos = parse_qos(notes.get("offered_qos_profiles", ""))
                digest = notes.get("topic_type_hash", "")
                topic = Topic(channel.topic, schema.name, schema.data.decode(), digest, qos)
            self._topics[number], self._stored_names[channel.topic] = topic, topic.name
            count = summary.statistics.channel_message_counts.get(number, 0)
            self.counts[topic] = self.counts.get(topic, 0) + count

    def messages(
        self, names: Collection[str], start_ns: int | None
    ) -> Iterator[tuple[Topic, int, bytes]]:
        """Those topics' stored bytes, with their recording times, in order."""
        stored = [stored for stored, name in self._stored_names.items() if name in names]
        for _, channel, message in self._records(stored, start_ns):
            if channel.id in self._topics:
                yield self._topics[channel.id], message.log_time, message.data

    @property
    def foreign_names(self) -> list[str]:
        """The attachments, and the channels that are no ROS topics, such as those of JSON."""
        return [*self._foreign_channels.values(), *self._attachments]

    def foreign_messages(self) -> Iterator[_Record]:
        """Those of the channels that are no ROS topics."""
        records = self._records(list(self._foreign_channels.values()), None)
        return (record for record in records if record[1].id in self._foreign_channels)

    def attachments(self) -> Iterator[Attachment]:
        """The files that were stored with the messages."""
        return self._reader.iter_attachments()

    def _records(self, stored: list[str], start_ns: int | None) -> Iterator[_Record]:
        served = 0  # of the messages at `start_ns`, which a second try must pass over
        while stored:
            try:
                for schema, channel, message in islice(
                    self._reader.iter_messages(stored, starting_at=start_ns), served, None
                ):
                    served = served + 1 if message.log_time == start_ns else 1
                    start_ns = message.log_time
                    yield schema, channel, message
                return
            except Exception:  # as in `reading`
                if not self._drop_damaged_chunks():
                    raise

    def _drop_damaged_chunks(self) -> bool:
        """Take them out of the reader's index. Returns whether there were any, and others too."""
        whole = list(filter(self._is_whole, self._chunks))
        lost = len(self._chunks) - len(whole)
        if not (lost and whole):
            return False
        self._note(f"{lost} of {len(self._chunks)} chunks are damaged, and their messages are lost")
        self._chunks[:] = whole
        return True

    def _is_whole(self, index: ChunkIndex) -> bool:
        self._file.seek(index.chunk_start_offset + _RECORD_HEADER_BYTES)
        try:
            get_chunk_data_stream(Chunk.read(ReadDataStream(self._file)), validate_crc=True)
        except Exception:  # each decompressor has errors of its own
            return False
        return True
