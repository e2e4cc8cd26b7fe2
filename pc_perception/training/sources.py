"""A run's data: scans that are loaded when drawn, and kept while they fit in a cache."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from pc_perception.arrays import Array
from pc_perception.classes import STREET, Classes
from pc_perception.cloud.beams import beams_of
from pc_perception.cloud.encoding import INVALID
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import Frame, labelled_frames
from pc_perception.pipeline import InputSettings
from pc_perception.pipeline.sweep import Sweep
from pc_perception.runtime.geometry import VOXEL_BITS
from pc_perception.simulator import varied_scan
from pc_perception.training.config import Source
from pc_perception.training.points import Points
from pc_perception.training.teacher import Teacher

_CACHE_BYTES = 2 << 30
_BYTES_PER_POINT = 35
# A cloud whose middle is farther than this from the origin is in map coordinates.
_SENSOR_FRAME_M = 100.0
_MAX_SCAN_POINTS = 600_000
_MOST_WORK_PER_VOXEL = 5
_VOXEL_HASH = np.array([73_856_093, 19_349_663, 83_492_791])
_VOXEL_HASH_SIZE = 1_048_573


@dataclass(frozen=True)
class LoadedScan:
    """`beam` numbers each point's laser, and is None for a map.

    `work` is 1 for a point, or less where so many share a voxel that they cost the network little.
    """

    points: Points
    azimuth: Array
    distance: Array
    beam: Array | None
    work: Array


def _simulated(seed: int, places: dict[str, float] | None) -> Cloud:
    scan = varied_scan(seed, places)
    return Cloud(Scan(scan), name=f"scene {seed}", from_file=True, ids=scan["label"])


def _class_map(source: Source, classes: Classes) -> ClassMap:
    if source.class_map:
        return ClassMap.load(source.class_map)
    if source.simulated:
        return ClassMap(may_be={label: [name] for label, name in enumerate(STREET.names)})
    return ClassMap.identity(classes)


def _work(encoded: Array) -> Array:
    voxel = (encoded[:, :3] >> VOXEL_BITS) @ _VOXEL_HASH % _VOXEL_HASH_SIZE
    return np.minimum(_MOST_WORK_PER_VOXEL / np.bincount(voxel)[voxel], 1).astype(np.float32)


class Corpus:
    """The frames of several sources. Simulated scenes are numbered from `first_scene`."""

    def __init__(
        self, sources: list[Source], classes: Classes, first_scene: int, stack: ExitStack
    ) -> None:
        self.sources = sources
        self.classes = classes
        self.frames = [self._frames(source, first_scene, stack) for source in sources]
        self.class_maps = [_class_map(source, classes) for source in sources]
        for source, class_map in zip(sources, self.class_maps, strict=True):
            classes.ids([*class_map.classes, *source.unlabelled])
        self._teachers = {
            model: stack.enter_context(closing(Teacher(model, classes)))
            for model in {source.teacher for source in sources}
            if model
        }
        self._cache: LRUCache[tuple[int, int], LoadedScan] = LRUCache(_CACHE_BYTES, self._size)

    @staticmethod
    def _frames(source: Source, first_scene: int, stack: ExitStack) -> list[Frame]:
        if source.path:
            choice = (source.label_field, source.include, source.exclude)
            return labelled_frames(Path(source.path), InputOptions(source.topic), stack, *choice)
        seeds = range(first_scene, first_scene + (source.simulated or 0))
        return [Frame(f"scene {seed}", partial(_simulated, seed, source.places)) for seed in seeds]

    @staticmethod
    def _size(scan: LoadedScan) -> int:
        return min(_BYTES_PER_POINT * len(scan.points), _CACHE_BYTES)

    def scan(self, source: int, frame: int) -> LoadedScan:
        """One frame of one source."""
        if (source, frame) not in self._cache:
            self._cache[source, frame] = self._load(source, frame)
        return self._cache[source, frame]

    def _load(self, index: int, frame: int) -> LoadedScan:
        source = self.sources[index]
        cloud = self.frames[index][frame].load()
        assert cloud.ids is not None
        sweep = Sweep.of_cloud(cloud, InputSettings())
        encoded = sweep.raw(sweep.stated_up).encoded()
        valid = encoded[:, 3] != INVALID
        xyz = sweep.xyz[valid] @ sweep.to_level_m(sweep.stated_up).T - source.sensor_at_m
        middle = np.median(xyz[:: len(xyz) // 4096 + 1], axis=0) if len(xyz) else np.zeros(3)
        is_map = len(xyz) > _MAX_SCAN_POINTS or np.abs(middle).max() > _SENSOR_FRAME_M
        xyz = np.clip(xyz - middle * is_map, -1e6, 1e6).astype(np.float32)
        class_sets = self.class_maps[index].class_sets(cloud.ids[valid], self.classes)
        class_sets[class_sets == 0] = self.classes.class_set(source.unlabelled)
        points = Points(xyz, encoded[valid, 3].astype(np.uint8), class_sets)
        if source.teacher:
            points = self._teachers[source.teacher].narrow(points)
        azimuth = np.arctan2(xyz[:, 1], xyz[:, 0])
        distance = np.hypot(xyz[:, 0], xyz[:, 1])
        beam = None if is_map else beams_of(xyz)
        return LoadedScan(points, azimuth, distance, beam, _work(encoded[valid]))

    def survey(self, source: int, most: int) -> list[int]:
        """Evenly spaced frames of a source."""
        count = len(self.frames[source])
        return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()
