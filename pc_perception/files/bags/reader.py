"""A bag as one stream of ROS 2 messages, however it is stored, split, compressed or cut off."""

import logging
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import zstandard
from rosbags.serde import SerdeError
from ruamel.yaml import YAML

from pc_perception.errors import CloudError, FileError
from pc_perception.files.bags.salvage import salvage
from pc_perception.files.bags.storage import Mcap, Storage, open_storage
from pc_perception.files.bags.topics import CLOUD_TYPES, Topic, standard_types
from pc_perception.files.formats import natural_order, reading

_STORAGE = re.compile(r"[^.].*\.(db3|mcap|bag)(\.zstd)?")
_ROS1_PART = re.compile(r"(?P<prefix>.*?)(\d{4}(-\d\d){5})?_(?P<number>0|[1-9]\d*)\.bag")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts so
_logger = logging.getLogger(__name__)


def _parts(path: Path) -> list[Path]:
    found = [p for p in (path.iterdir() if path.is_dir() else [path]) if _STORAGE.fullmatch(p.name)]
    # A recorder that is killed while it compresses leaves both forms of a file.
    found = [
        p for p in found if p.is_file() and not (p.suffix == ".zstd" and p.with_suffix("") in found)
    ]
    return sorted(found, key=natural_order)


def is_bag(path: Path) -> bool:
    """A storage file, or a ROS 2 bag's folder: even if its recorder never wrote the metadata."""
    parts = _parts(path)
    if not parts or not path.is_dir() or (path / "metadata.yaml").exists():
        return bool(parts)
    own_name = re.escape(path.resolve().name)
    return all(re.fullmatch(own_name + r"_\d+\..*", p.name) for p in parts) or _is_split(
        path, parts
    )


def _is_split(folder: Path, parts: list[Path]) -> bool:
    """Whether a folder holds just one `rosbag record --split`: PREFIX_DATE_0.bag, and so on."""
    found = [match for part in parts if (match := _ROS1_PART.fullmatch(part.name))]
    numbers = [int(match["number"]) for match in found]
    return (
        len(found) == len(parts) > 1
        and len({match["prefix"] for match in found}) == 1
        and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        and not any(child.is_dir() for child in folder.iterdir())
    )


class Bag:
    """`damage` lists what could not be read. Each entry is logged as it is found."""

    def __init__(self, path: Path) -> None:
        self.path, self.damage = path, list[str]()
        with ExitStack() as stack, reading(path):
            path.stat()
            parts = _parts(path)
            if not parts:
                raise ValueError("it is not a bag: there is no .db3, .mcap or .bag file")
            self._note_missing(parts)
            self._storages, failures = list[Storage](), []
            for part in parts:
                try:
                    self._storages.append(self._open(part, stack))
                except Exception as error:  # as in `reading`
                    if isinstance(error, OSError):
                        raise
                    failures.append((part, error))
            if not self._storages:
                raise failures[0][1]
            for part, failure in failures:
                self._note(f"{part.name} is left out: {failure}")
            self.topics = Counter[Topic]()
            for storage in self._storages:
                self.topics.update(storage.counts)
            self._stack = stack.pop_all()

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def count(self, name: str) -> int:
        """How many messages a topic has."""
        return sum(count for topic, count in self.topics.items() if topic.name == name)

    @property
    def foreign(self) -> list[Mcap]:
        """Its files that hold more than ROS topics."""
        return [part for part in self._storages if isinstance(part, Mcap) and part.foreign_names]

    @property
    def cloud_topics(self) -> list[str]:
        """Those that have PointCloud2 or Livox messages."""
        return sorted(
            {t.name for t, count in self.topics.items() if t.type in CLOUD_TYPES and count}
        )

    def cloud_topic(self, wanted: str | None = None) -> str:
        """The wanted cloud topic, or the only one."""
        clouds = self.cloud_topics
        if not clouds:
            listed = ", ".join(f"{t.name} ({t.type}, {n} messages)" for t, n in self.topics.items())
            raise FileError(
                f"{self.path} holds no PointCloud2 clouds; its topics are: {listed or 'none'}"
            )
        matches = [
            name for name in clouds if wanted is None or name.lstrip("/") == wanted.lstrip("/")
        ]
        if len(matches) != 1:
            fault = f"has no clouds on {wanted}" if wanted else "has several cloud topics"
            raise FileError(f"{self.path} {fault}; choose one of {', '.join(clouds)}")
        return matches[0]

    def messages(
        self, names: Collection[str] | None = None, start_ns: int | None = None
    ) -> Iterator[tuple[Topic, int, Any]]:
        """Topic, recording time and CDR bytes of those topics' messages, or of all."""
        names = {topic.name for topic in self.topics} if names is None else names
        for storage in self._storages:
            try:
                for topic, time_ns, data in storage.messages(names, start_ns):
                    if topic.to_cdr is None:
                        yield topic, time_ns, _decompressed(data)
                    elif (converted := self._converted(topic, data)) is not None:
                        yield topic, time_ns, converted
            except Exception as error:  # as in `reading`
                self._note(f"a file is damaged, and is read only up to there ({error})")

    def _converted(self, topic: Topic, data: bytes) -> Any:
        try:
            return topic.to_cdr(data) if topic.to_cdr else data
        except Exception:  # as in `reading`
            self._note(f"messages on {topic.name} that do not match their type are left out")
            return None

    def _open(self, part: Path, stack: ExitStack) -> Storage:
        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pc_perception_")))

        if part.suffix == ".zstd":
            packed, part = part, scratch() / part.stem
            with zstandard.open(packed) as source, part.open("wb") as target:
                shutil.copyfileobj(source, target)
        elif re.search(r"[?#%]", str(part)):  # rosbags puts the path into a URI as it is
            original, part = part.resolve(), scratch() / f"linked{part.suffix}"
            part.symlink_to(original)
        real = part.resolve()
        journals = (real.with_name(real.name + suffix) for suffix in ("-wal", "-journal"))
        if not any(journal.exists() and journal.stat().st_size for journal in journals):
            with suppress(Exception):  # salvaging names the cause, or finds none
                return open_storage(part, stack, self._note)
        storage = open_storage(salvage(real, scratch()), stack, self._note)
        if not any(storage.counts.values()):
            raise ValueError(f"{real.name} is cut off before its first whole message")
        survivors = sum(storage.counts.values())
        self._note(
            f"{real.name} is cut off or was never closed; {survivors} messages could be read"
        )
        return storage

    def _note_missing(self, parts: list[Path]) -> None:
        """Only this is taken from metadata.yaml, which a power loss leaves absent or stale."""
        with suppress(Exception):
            listed = YAML(typ="safe").load(self.path / "metadata.yaml")[
                "rosbag2_bagfile_information"
            ]
            present = {part.name.removesuffix(".zstd") for part in parts}
            for name in listed["relative_file_paths"]:
                if Path(name).name.removesuffix(".zstd") not in present:
                    self._note(f"its file {name} is missing")

    def _note(self, damage: str) -> None:
        if damage not in self.damage:
            self.damage.append(damage)
            _logger.warning("%s: %s", self.path, damage)


def _decompressed(data: bytes) -> bytes:
    if data[:4] != _ZSTD_MAGIC:
        return data
    return zstandard.ZstdDecompressor().decompressobj().decompress(data)


def deserialise(topic: Topic, data: Any) -> Any:
    """A message of one of the common types."""
    try:
        return standard_types().deserialize_cdr(data, topic.type)
    except (SerdeError, KeyError, ValueError, AssertionError, IndexError) as error:
        raise CloudError(f"the message is not a whole {topic.type}") from error
