"""The clouds of any input, in order: a scan file, a bag or a folder of scans."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from pc_perception.cloud.location import Frames
from pc_perception.cloud.scan import Cloud
from pc_perception.errors import FileError
from pc_perception.files.bags import Bag, is_bag
from pc_perception.files.bags.clouds import BagClouds
from pc_perception.files.formats import read_scan, scans_under
from pc_perception.files.poses import with_poses

# Files have no times. They are given those of a 10 Hz sensor.
FILE_PERIOD_NS = 100_000_000


@dataclass(frozen=True)
class InputOptions:
    """Which of a bag's clouds to read, and what to locate them by: TF, odometry or a file."""

    topic: str | None = None
    frames: Frames = field(default_factory=Frames)
    odometry: str | None = None
    poses: Path | None = None
    columns: tuple[str, ...] = ()  # of a file that has no names for them
    is_scored: bool = False  # then the labels that we predicted are not the truth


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

    def posed_by(self, path: Path | None) -> "Clouds":
        """With the poses of a file, if one is given."""
        if path is None:
            return self
        return replace(self, iterate=lambda: with_poses(self, self.count, path))


def file_cloud(path: Path, options: InputOptions, index: int = 0) -> Cloud:
    """One scan file."""
    time_ns = (index + 1) * FILE_PERIOD_NS
    return Cloud(
        read_scan(path, options.columns),
        stamp_ns=time_ns,
        name=path.name,
        time_ns=time_ns,
        from_file=True,
    )


def open_clouds(path: Path, options: InputOptions, stack: ExitStack) -> Clouds:
    """A bag stays open until the stack is closed."""
    if is_bag(path):
        bag = stack.enter_context(Bag(path))
        clouds = BagClouds(bag, options.topic, options.frames, options.odometry)
        return Clouds(bag.count(clouds.topic), clouds.__iter__, clouds.skipped).posed_by(
            options.poses
        )
    paths = scans_under(path) if path.is_dir() else [path]
    if not paths:
        raise FileError(f"{path} is not a bag, and holds no scans")

    def iterate() -> Iterator[Cloud]:
        for index, file in enumerate(paths):
            name = file.relative_to(path if path.is_dir() else path.parent)
            yield replace(file_cloud(file, options, index), name=str(name))

    return Clouds(len(paths), iterate, set()).posed_by(options.poses)
