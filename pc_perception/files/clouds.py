"""The clouds of any input, in order: a scan file, a bag or a folder of scans."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.mount import Mount
from pc_perception.cloud.pointcloud2 import decode
from pc_perception.errors import CloudError, FileError
from pc_perception.files.bags import Bag, is_bag
from pc_perception.files.bags.reader import deserialise
from pc_perception.files.bags.topics import Topic
from pc_perception.files.formats import read_scan, scans_under
from pc_perception.files.scan import Scan

# Files have no times. They are given those of a 10 Hz sensor.
FILE_PERIOD_NS = 100_000_000
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputOptions:
    """A `rotation` is used instead of a bag's transform from its clouds to `base_frame`."""

    topic: str | None = None
    base_frame: str = "base_link"
    rotation: Array | None = None
    body_box_m: tuple[float, ...] | None = None

    def mount(self, found: Array | None = None, metres_per_unit: Any = (1, 1, 1)) -> Mount:
        """The mount, given the rotation that TF has, if any."""
        rotation = next(r for r in (self.rotation, found, np.eye(3)) if r is not None)
        return Mount(rotation * metres_per_unit, self.body_box_m)


@dataclass(frozen=True)
class Cloud:
    """`message` is the PointCloud2, for a cloud from a bag. `ids` are its true labels, if known."""

    name: str
    time_ns: int
    scan: Scan
    mount: Mount
    message: Any = None
    ids: Array | None = None


@dataclass(frozen=True)
class Clouds:
    """Can be iterated more than once. `skipped` names the malformed messages met so far."""

    count: int
    iterate: Callable[[], Iterator[Cloud]]
    skipped: set[str]

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Cloud]:
        return self.iterate()


class BagClouds:
    """Decodes and levels the clouds among a bag's messages, as the node would."""

    def __init__(self, bag: Bag, options: InputOptions) -> None:
        self._bag, self._options = bag, options
        self.topic = bag.cloud_topic(options.topic)
        self._tree = bag.static_transforms()
        self.skipped: set[str] = set()

    def __iter__(self) -> Iterator[Cloud]:
        for *_, cloud in self.messages([self.topic, "/tf"]):
            if cloud is not None:
                yield cloud

    def messages(
        self, names: list[str] | None = None, start_ns: int | None = None
    ) -> Iterator[tuple[Topic, int, Any, Cloud | None]]:
        """As `Bag.messages`, and each well-formed cloud on the topic decoded too."""
        index, base, moving = 0, self._options.base_frame, bool(self._options.base_frame)
        for topic, time_ns, data in self._bag.messages(names, start_ns):
            cloud, name = None, f"{index:06d}"
            index += topic.name == self.topic
            try:
                if topic.name == "/tf" and moving:
                    self._tree.add(deserialise(topic, data).transforms, static=False)
                elif topic.name == self.topic:
                    message = deserialise(topic, data)
                    frame, scan = (
                        message.header.frame_id,
                        Scan(decode(message), message.height or 1),
                    )
                    moving = moving and self._tree.rotation(frame, base, static_only=True) is None
                    mount = self._options.mount(self._tree.rotation(frame, base) if base else None)
                    cloud = Cloud(name, time_ns, scan, mount, message)
            except CloudError as error:
                if topic.name == self.topic:
                    if not self.skipped:
                        _logger.warning(
                            "%s: message %s is malformed: %s", self._bag.path, name, error
                        )
                    self.skipped.add(name)
            yield topic, time_ns, data, cloud
        if index and len(self.skipped) == index and start_ns is None:
            raise FileError(f"every cloud on {self.topic} in {self._bag.path} is malformed")


def file_cloud(path: Path, options: InputOptions, index: int = 0) -> Cloud:
    """One scan file."""
    scan = read_scan(path)
    return Cloud(
        path.name, (index + 1) * FILE_PERIOD_NS, scan, options.mount(None, scan.metres_per_unit)
    )


def open_clouds(path: Path, options: InputOptions, stack: ExitStack) -> Clouds:
    """A bag stays open until the stack is closed."""
    if is_bag(path):
        bag = stack.enter_context(Bag(path))
        clouds = BagClouds(bag, options)
        return Clouds(bag.count(clouds.topic), clouds.__iter__, clouds.skipped)
    paths = scans_under(path) if path.is_dir() else [path]
    if not paths:
        raise FileError(f"{path} is not a bag, and holds no scans")

    def iterate() -> Iterator[Cloud]:
        for index, file in enumerate(paths):
            name = file.relative_to(path if path.is_dir() else path.parent)
            yield replace(file_cloud(file, options, index), name=str(name))

    return Clouds(len(paths), iterate, set())
