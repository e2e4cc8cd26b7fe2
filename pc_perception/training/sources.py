"""A run's data: scans that are loaded when drawn, and kept while they fit in a cache."""

import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.beams import beams_of
from pc_perception.cloud.encoding import INVALID, INVALID_LABEL
from pc_perception.cloud.scan import Cloud
from pc_perception.pipeline.sweep import Sweep
from pc_perception.runtime.geometry import VOXEL_BITS
from pc_perception.segmenter import BaseSegmenter
from pc_perception.training.config import Source
from pc_perception.training.map_labels import LabelledMap
from pc_perception.training.points import Points, Role
from pc_perception.training.scan_cache import Key, SharedCache
from pc_perception.training.source_frames import class_map_of, frames_of
from pc_perception.training.teacher import Teacher

_CACHE_BYTES = 2 << 30
_BYTES_PER_POINT = 36
_REPLAYED_SCENES = 100_000
_CHECKED_SCANS = 5
_CHECKED_STEP = 50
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


@dataclass(frozen=True)
class Adaptation:
    """The model that a run starts from, and the share of its sectors that replay the simulator.

    In scans that are `held_back`, what the model itself says is no label.
    """

    start: BaseSegmenter
    replayed_share: float = 0.0
    held_back: bool = False


def _in_world(sweep: Sweep, rows: Array) -> Array:
    pose = sweep.location.matrix
    assert pose is not None
    return (sweep.xyz[rows] * sweep.metres_per_unit) @ pose[:3, :3].T + pose[:3, 3]


def _work(encoded: Array) -> Array:
    voxel = (encoded[:, :3] >> VOXEL_BITS) @ _VOXEL_HASH % _VOXEL_HASH_SIZE
    return np.minimum(_MOST_WORK_PER_VOXEL / np.bincount(voxel)[voxel], 1).astype(np.float32)


class Corpus:
    """The frames of several sources. Simulated scenes are numbered from `first_scene`."""

    def __init__(
        self,
        sources: list[Source],
        classes: Classes,
        first_scene: int,
        stack: ExitStack,
        adaptation: Adaptation | None = None,
    ) -> None:
        self._replayed = None
        if adaptation and (share := adaptation.replayed_share):
            weight = sum(source.weight for source in sources) * share / (1 - share)
            self._replayed = len(sources)
            sources = [
                *sources,
                Source(simulated=_REPLAYED_SCENES, weight=weight, lends_objects=False),
            ]
        self.sources = sources
        self.classes = classes
        self._adaptation = adaptation
        self.frames = [frames_of(source, first_scene, stack) for source in sources]
        self.class_maps = [class_map_of(source, classes) for source in sources]
        for source, class_map in zip(sources, self.class_maps, strict=True):
            classes.ids([*class_map.classes, *source.unlabelled])
        self._maps = {k: self._open_map(k, each.map) for k, each in enumerate(sources) if each.map}
        self._teachers = {
            model: stack.enter_context(closing(Teacher(model, classes)))
            for model in {source.teacher for source in sources}
            if model
        }
        self._cache: LRUCache[Key, LoadedScan] | SharedCache[LoadedScan]
        self._cache = LRUCache(_CACHE_BYTES, self._size)

    def _open_map(self, index: int, path: str) -> LabelledMap:
        source = self.sources[index]
        opened = LabelledMap(Path(path), source.label_field, self.class_maps[index], self.classes)
        samples = []
        for frame in self.survey(index, _CHECKED_SCANS):
            sweep = Sweep.of_cloud(self.frames[index][frame].load(), source.input)
            rows, _ = sweep.raw(sweep.stated_up).sample(len(sweep.xyz) // _CHECKED_STEP + 1)
            samples.append(_in_world(sweep, rows))
        opened.check_holds(np.concatenate(samples))
        return opened

    @staticmethod
    def _size(scan: LoadedScan) -> int:
        return min(_BYTES_PER_POINT * len(scan.points), _CACHE_BYTES)

    def share_cache(self, stack: ExitStack) -> None:
        """Call it before loader processes start, or each would fill a cache of its own."""
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pc_perception_scans"))
        self._cache = SharedCache(Path(folder), _CACHE_BYTES)

    def is_adapting(self, source: int) -> bool:
        """Whether the source's frames are replayed, or labelled with the help of a model or map."""
        return source in self._maps or self._replayed is not None

    def scan(self, source: int, frame: int) -> LoadedScan:
        """One frame of one source."""
        scan = self._cache.get((source, frame))
        if scan is None:
            scan = self._cache[source, frame] = self._load(source, frame)
        return scan

    def some_ids(self, source: int, scans: int) -> Array:
        """The label ids of its map, or of so many of its scans."""
        if source in self._maps:
            return self._maps[source].ids
        clouds = (self.frames[source][frame].load() for frame in self.survey(source, scans))
        return np.concatenate([cloud.ids for cloud in clouds if cloud.ids is not None])

    def _load(self, index: int, frame: int) -> LoadedScan:
        source = self.sources[index]
        cloud = self.frames[index][frame].load()
        sweep = Sweep.of_cloud(cloud, source.input)
        encoded = sweep.raw(sweep.stated_up).encoded()
        valid = np.flatnonzero(encoded[:, 3] != INVALID)
        xyz = sweep.xyz[valid] @ sweep.to_level_m(sweep.stated_up).T - source.sensor_at_m
        middle = np.median(xyz[:: len(xyz) // 4096 + 1], axis=0) if len(xyz) else np.zeros(3)
        is_map = len(xyz) > _MAX_SCAN_POINTS or np.abs(middle).max() > _SENSOR_FRAME_M
        xyz = np.clip(xyz - middle * is_map, -1e6, 1e6).astype(np.float32)
        rank = encoded[valid, 3].astype(np.uint8)
        points = Points.given(xyz, rank, np.zeros(len(xyz), np.int64))
        points = self._labelled(index, points, cloud, sweep, valid)
        azimuth = np.arctan2(xyz[:, 1], xyz[:, 0])
        distance = np.hypot(xyz[:, 0], xyz[:, 1])
        beam = None if is_map else beams_of(xyz)
        return LoadedScan(points, azimuth, distance, beam, _work(encoded[valid]))

    def _labelled(
        self, index: int, points: Points, cloud: Cloud, sweep: Sweep, rows: Array
    ) -> Points:
        """The points, which are those `rows` of the cloud, with their labels and roles."""
        source = self.sources[index]
        is_own = self.is_adapting(index) and index != self._replayed
        said = self._said_of(points) if is_own else points.class_sets
        if index in self._maps:
            keeps_moving = not (self._adaptation and self._adaptation.held_back)
            world_xyz = _in_world(sweep, rows)
            class_sets = self._maps[index].class_sets(world_xyz, said, keeps_moving=keeps_moving)
        else:
            assert cloud.ids is not None
            class_sets = self.class_maps[index].class_sets(cloud.ids[rows], self.classes)
        class_sets[class_sets == 0] = self.classes.class_set(source.unlabelled)
        points = replace(points, class_sets=class_sets)
        if source.teacher:
            points = self._teachers[source.teacher].narrow(points)
        points.roles[points.class_sets & said != 0] = Role.UNCHANGED
        if index == self._replayed:
            points.roles[:] = Role.REPLAYED
        return points

    def _said_of(self, points: Points) -> Array:
        """The class set of each point by the starting model, or 0."""
        if self._adaptation is None:
            return np.zeros(len(points), np.int64)
        start = self._adaptation.start
        class_sets = np.zeros(INVALID_LABEL + 1, np.int64)
        class_sets[: len(start.class_names)] = [
            self.classes.class_set([n]) for n in start.class_names
        ]
        return class_sets[start.segment_encoded(points.encoded(fine=start.isolated)).labels]

    def survey(self, source: int, most: int) -> list[int]:
        """Evenly spaced frames of a source."""
        count = len(self.frames[source])
        return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()
