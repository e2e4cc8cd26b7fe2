"""Copies what can be read of a storage file that was cut off into a new, whole one."""

import io
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcap.reader import NonSeekingReader
from mcap.writer import CompressionType, Writer
from rosbags.rosbag1 import reader as ros1

_MAGIC = {".mcap": b"\x89MCAP0\r\n", ".db3": b"SQLite format 3\0", ".bag": b"#ROSBAG V2.0\n"}


def salvage(path: Path, folder: Path) -> Path:
    """The copy's path, within an empty folder. The original is only read."""
    with path.open("rb") as file:
        if not file.read(16).startswith(_MAGIC[path.suffix]):
            raise ValueError(f"{path.name} does not start as a {path.suffix} file does")
    if path.suffix == ".db3":
        return _salvage_sqlite(path, folder)
    copy = folder / "salvaged.mcap"
    with path.open("rb") as source, copy.open("wb") as target:
        writer = Writer(target, compression=CompressionType.NONE)
        writer.start()
        records = _mcap_messages(source) if path.suffix == ".mcap" else _ros1_messages(source)
        channels: dict[int, int] = {}
        for number, schema, channel, time_ns, data in _until_broken(records):
            if number not in channels:
                schema_id = writer.register_schema(*schema) if schema else 0
                topic, encoding, notes = channel
                channels[number] = writer.register_channel(topic, encoding, schema_id, notes)
            writer.add_message(channels[number], time_ns, data, time_ns)
        writer.finish()
    return copy


def _until_broken(items: Any) -> Any:
    """Errors of the loop that consumes the items, such as a full disk, still get through."""
    with suppress(Exception):
        yield from items


def _mcap_messages(source: BinaryIO) -> Any:
    for schema, channel, message in NonSeekingReader(source, validate_crcs=True).iter_messages(
        log_time_order=False
    ):
        about = (channel.topic, channel.message_encoding, channel.metadata)
        kind = schema and (schema.name, schema.encoding, schema.data)
        yield channel.id, kind, about, message.log_time, message.data


def _ros1_messages(source: BinaryIO) -> Any:
    """Walks the chunks with rosbags' record parser, which itself goes only by the index."""
    links = {}
    source.readline()
    while True:
        header, size = ros1.Header.read(source), ros1.read_uint32(source)
        if header.get_uint8("op") != ros1.RecordType.CHUNK:
            source.seek(size, io.SEEK_CUR)
            continue
        # A chunk that was still open has no size yet.
        chunk = ros1.decompressors[header.get_string("compression")](source.read(size or -1))
        records = io.BytesIO(chunk)
        while records.tell() < len(chunk):
            header = ros1.Header.read(records)
            number = header.get_uint32("conn")
            if header.get_uint8("op") == ros1.RecordType.CONNECTION:
                link = ros1.Header.read(records)
                schema = (link.get_string("type"), "ros1msg", link["message_definition"])
                notes = {"latching": link.get("latching", b"0").decode()}
                links[number] = (schema, (header.get_string("topic"), "ros1", notes))
            else:
                data = ros1.read_bytes(records, ros1.read_uint32(records))
                yield number, *links[number], header.get_time("time"), data


def _salvage_sqlite(path: Path, folder: Path) -> Path:
    # SQLite replays a killed recorder's journal into the database, so it gets a copy of both.
    for suffix in ("", "-wal", "-journal"):
        if (part := path.with_name(path.name + suffix)).exists():
            shutil.copyfile(part, folder / f"damaged.db3{suffix}")
    copy = folder / "salvaged.db3"
    with (
        closing(sqlite3.connect(folder / "damaged.db3")) as old,
        closing(sqlite3.connect(copy)) as new,
    ):
        old.execute("PRAGMA writable_schema=ON")  # tolerates a file that is shorter than it says
        # SQLite's own tables, such as its statistics, cannot be created.
        is_ours = "type='table' AND name NOT GLOB 'sqlite_*'"
        tables = f"SELECT name, sql FROM sqlite_master WHERE {is_ours}"
        for table, schema in old.execute(tables).fetchall():
            new.execute(schema)
            quoted = '"' + table.replace('"', '""') + '"'
            for row in _until_broken(_rows(old, quoted)):
                new.execute(f"INSERT INTO {quoted} VALUES ({','.join('?' * len(row))})", row)
        new.commit()
    (folder / "damaged.db3").unlink()
    return copy


def _rows(database: sqlite3.Connection, table: str) -> Any:
    """One query a row: a cursor reads ahead, and would lose the last good row to the first bad."""
    last = -1
    query = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    while row := database.execute(query, (last,)).fetchone():
        last = row[0]
        yield row[1:]
